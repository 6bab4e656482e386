import type { Diagnostic, OptimizeReport } from "../../package/index.js";
import { h, select } from "../dom.js";
import type { Editor } from "../editor/editor.js";
import type { Ask } from "../engine.js";
import type { Work } from "../work.js";
import type { Difference } from "../worker/difference.js";
import type { Side } from "../worker/tasks.js";

/** What a view may ask of the page. */
export interface Page {
  edit(change: Partial<Work>): void;
  /** Shows the current view again, after one of its own controls has changed. */
  refresh(): void;
}

/** One optimisation of the work. */
export interface Run {
  work: Work;
  ask: Ask;
  report: OptimizeReport;
}

/** A tab of the right-hand pane. */
export interface View {
  /** Its name in links, which must not change. */
  readonly id: string;
  readonly title: string;
  readonly element: HTMLElement;
  /** The editor of a text of the work, and what diagnostics call that text. */
  readonly source?: { file: string; editor: Editor };
  /** Other work has been opened. */
  open?(work: Work): void;
  show(run: Run): Promise<void>;
  /** For a view with an editor, which must stay. Any other is replaced by a message while there is no result. */
  showFailure?(title: string, diagnostics: Diagnostic[]): void;
}

export function toolbar(...children: (Node | string)[]): HTMLElement {
  return h("div", { className: "toolbar" }, ...children);
}

/** Chooses between the module before the passes and after them. */
export function sideChoice(page: Page): { element: HTMLElement; side: () => Side } {
  const options: [Side, string][] = [
    ["after", "After the passes"],
    ["before", "Before the passes"],
  ];
  const element = select("Module", options, () => page.refresh());
  return { element, side: () => element.value as Side };
}

export function wholeChoice(page: Page): { element: HTMLElement; isWhole: () => boolean } {
  const box = h("input", { type: "checkbox", onchange: () => page.refresh() });
  return { element: h("label", { className: "end" }, box, "Unchanged lines"), isWhole: () => box.checked };
}

export function tally({ removed, added }: Difference): Node[] {
  return [
    h("span", { className: "badge error", title: "Lines removed" }, `−${removed}`),
    h("span", { className: "badge good", title: "Lines added" }, `+${added}`),
  ];
}
