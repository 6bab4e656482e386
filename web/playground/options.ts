// The bar in which passes and a target are chosen.

import type { Pass } from "../package/index.js";
import { byId, fill, h, note } from "./dom.js";
import type { Work } from "./work.js";

/** The settings of `spirel opt` that are worth offering beside the passes. Any other can be typed. */
const SETTINGS = [
  ["--fast-math", "Reassociate and cancel floats, at a cost in accuracy and range"],
  ["--strict-float", "Change no bit of any floating-point result"],
  ["--preserve-bindings", "Keep unused variables that have a descriptor set or binding"],
  ["--preserve-interface", "Keep every entry point’s list of variables as it is"],
  ["--preserve-spec-constants", "Keep unused specialisation constants"],
  ["--scalar-block-layout", "Accept the scalar block layout"],
  ["--skip-validation", "Validate neither the input nor the result"],
].map(([flag = "", help = ""]): Pass => ({ flag, help, family: "Settings", needsArgument: false }));

const LEVELS = [
  ["-O", "Optimise for speed"],
  ["-Os", "Optimise for size"],
] as const;

/** These would name a file, and the page has none to give. */
const OF_FILES = ["--next-stage"];

export class Options {
  private readonly flags = byId("flags", HTMLInputElement);
  private readonly target = byId("target", HTMLSelectElement);
  private readonly dialog = byId("pass-dialog", HTMLDialogElement);
  private readonly filter = byId("pass-filter", HTMLInputElement);
  private readonly passes: Pass[];

  constructor(
    passes: Pass[],
    private readonly targets: string[],
    private readonly edit: (change: Partial<Work>) => void,
  ) {
    // The levels are one pass, whose argument is the `s`.
    const levels = (pass: Pass): Pass[] => LEVELS.map(([flag, help]) => ({ ...pass, flag, help, argument: undefined }));
    const usable = passes
      .filter((pass) => !OF_FILES.includes(pass.flag))
      .flatMap((pass) => (pass.flag === "-O" ? levels(pass) : pass));
    const isPipeline = (pass: Pass): boolean => pass.family === passes[0]?.family;
    this.passes = [...usable.filter(isPipeline), ...SETTINGS, ...usable.filter((pass) => !isPipeline(pass))];
    this.flags.oninput = () => edit({ flags: this.flags.value });
    this.target.onchange = () => edit({ target: this.target.value });
    this.filter.oninput = () => this.list();
    this.filter.onkeydown = (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      this.dialog.querySelector<HTMLElement>(".pass")?.click();
    };
    this.dialog.onclick = (event) => {
      if (event.target === this.dialog) this.dialog.close();
    };
    byId("add-pass", HTMLButtonElement).onclick = () => {
      this.filter.value = "";
      this.list();
      this.dialog.showModal();
    };
  }

  open(work: Work): void {
    this.flags.value = work.flags;
    // A link may name a target that this release lacks. It is shown, and is an error.
    const names = [...new Set(["", ...this.targets, work.target])];
    fill(this.target, ...names.map((value) => h("option", { value }, value.slice(0, 40) || "Any")));
    this.target.value = work.target;
  }

  private list(): void {
    const words = this.filter.value.toLowerCase().split(/\s+/);
    const has = (text: string): boolean => words.every((word) => text.toLowerCase().includes(word));
    const found = [
      ...new Set([
        ...this.passes.filter((pass) => has(pass.flag)),
        ...this.passes.filter((pass) => has(`${pass.flag} ${pass.help}`)),
      ]),
    ];
    const rows = found.flatMap((pass, at) => [
      pass.family !== found[at - 1]?.family && h("h3", {}, pass.family),
      h(
        "button",
        { type: "button", className: "pass", onclick: () => this.add(pass) },
        h("code", {}, pass.flag, pass.argument && (pass.needsArgument ? `=${pass.argument}` : `[=${pass.argument}]`)),
        h("span", {}, pass.help, pass.changes && h("small", {}, `Changes ${pass.changes}`)),
      ),
    ]);
    fill(byId("pass-list", HTMLElement), ...rows, found.length === 0 && note("No pass matches."));
  }

  /** One level replaces the other. The name of an argument is left selected, to be typed over. */
  private add({ flag, argument = "", needsArgument }: Pass): void {
    const [level, old] = [/(?<!\S)-Os?(?!\S)/, this.flags.value.trim()];
    const replaces = level.test(flag) && level.test(old);
    const start = replaces ? old.replace(level, flag) : `${old} ${flag}${needsArgument ? "=" : ""}`.trimStart();
    this.flags.value = start + (needsArgument ? argument : "");
    this.dialog.close();
    this.flags.focus();
    this.flags.setSelectionRange(start.length, this.flags.value.length);
    this.edit({ flags: this.flags.value });
  }
}
