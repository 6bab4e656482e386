// The status at the end of the options bar, with the buttons that cancel and start a run.

import type { OptimizeReport } from "../package/index.js";
import { byId, type Child, count, fill, growth, h, plural } from "./dom.js";
import { totalTime } from "./views/statistics.js";

/** A run that ends sooner is not shown as busy, which would only flicker. */
const SLOW_MILLISECONDS = 300;

export class Status {
  /** Whether the run has gone on for a while, or was given up. */
  isSlow = false;
  private timer?: number;
  private readonly text = byId("status", HTMLElement);
  private readonly action = byId("action", HTMLButtonElement);
  private readonly panel = byId("panel", HTMLElement);

  constructor(
    private readonly cancel: () => void,
    private readonly run: () => void,
  ) {}

  start(): void {
    this.panel.ariaBusy = "true";
    this.timer ??= window.setTimeout(() => {
      this.isSlow = true;
      this.offer("Cancel", this.cancel);
      document.body.classList.add("slow");
    }, SLOW_MILLISECONDS);
  }

  /** If the run was not finished, it can be started again. */
  stop(isFinished: boolean): void {
    clearTimeout(this.timer);
    [this.timer, this.isSlow, this.panel.ariaBusy] = [undefined, !isFinished, "false"];
    document.body.classList.remove("slow");
    this.offer("Run", this.run);
    this.action.hidden = isFinished;
  }

  show(...children: Child[]): void {
    fill(this.text, ...children);
  }

  showResult({ instructionsBefore: before, instructionsAfter: after, timings }: OptimizeReport): void {
    const figures = h("span", {}, `${count(before)} → `, h("b", {}, count(after)), " instructions");
    this.show(figures, growth(before, after), h("span", { className: "note" }, totalTime(timings)));
  }

  showErrors(errors: number): void {
    this.show(h("span", { className: "badge error" }, plural(errors, "error")));
  }

  private offer(textContent: string, onclick: () => void): void {
    Object.assign(this.action, { textContent, onclick, hidden: false });
  }
}
