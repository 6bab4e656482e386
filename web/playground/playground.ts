// The page's state, and the loop that turns each edit into a run.
//
// A run optimises the work and then fills in the current view. A new run aborts the last, whose tasks then throw, so no
// stale answer reaches the page.

import type { Bytes, Diagnostic, InputKind, OptimizeReport } from "../package/index.js";
import { notify, onFiles } from "./chrome.js";
import { byId, clipped, download, fill, h, note } from "./dom.js";
import { Editor } from "./editor/editor.js";
import type { Ask, Engine } from "./engine.js";
import { follow, isLink, linkTo } from "./link.js";
import { Options } from "./options.js";
import { diagnosticsOf, problemList, warning } from "./problems.js";
import { Shelf } from "./shelf.js";
import { Status } from "./status.js";
import { saveStashed, settings } from "./store.js";
import { Tabs } from "./tabs.js";
import { compareView } from "./views/compare.js";
import { graphView } from "./views/graph.js";
import { reflectionView } from "./views/reflection.js";
import { ruleView } from "./views/rule.js";
import { stagesView } from "./views/stages.js";
import { statisticsView } from "./views/statistics.js";
import { differenceView, resultView } from "./views/text.js";
import type { Page } from "./views/view.js";
import { BLANK, MAX_TEXT, MAX_TEXT_IN_WORDS, type Opened, stem, type Work } from "./work.js";
import { FILES } from "./worker/protocol.js";
import type { Tasks } from "./worker/tasks.js";

/** How long typing must pause before a run starts. */
const PAUSE_MILLISECONDS = 150;

const KINDS: Record<InputKind, string> = {
  "spirv-binary": "SPIR-V binary",
  "spirv-text": "SPIR-V assembly",
  "llvm-bitcode": "LLVM bitcode",
  "llvm-text": "LLVM IR",
};

function sentence(error: unknown): string {
  const [first] = diagnosticsOf(error);
  return [first?.message, first?.help].filter(Boolean).join("; ");
}

export class Playground implements Page {
  private work = BLANK;
  private result?: Bytes;
  /** Whether the work has been opened, and not yet optimised. */
  private isFresh = false;
  private current = new AbortController();
  private readonly options: Options;
  private readonly shelf = new Shelf((opened) => this.open(opened));
  private readonly status = new Status(
    () => this.pause("Cancelled", "Edit the input, or press Run to try again."),
    () => this.refresh(),
  );
  private readonly input = new Editor({
    label: "Input",
    language: "spirv",
    placeholder: "Type SPIR-V assembly or LLVM IR, or drop a .spv file here.",
    onEdit: (text) => this.edit({ text, binary: undefined }),
  });
  private readonly tabs = new Tabs(
    [
      resultView(),
      differenceView(this),
      stagesView(this),
      statisticsView(),
      graphView(this),
      reflectionView(this),
      compareView(this),
      ruleView(this),
    ],
    () => {
      this.tabs.current.element.classList.add("stale");
      this.refresh();
    },
  );

  constructor(
    private readonly engine: Engine,
    { passes, targets }: ReturnType<Tasks["catalogue"]>,
  ) {
    this.options = new Options(passes, targets, (change) => this.edit(change));
    byId("input", HTMLElement).append(this.input.element);
    byId("share", HTMLButtonElement).onclick = () => this.share();
    byId("download", HTMLButtonElement).onclick = () => {
      if (this.result) download(`${stem(this.work)}.opt.spv`, this.result);
    };
    onFiles((files) => this.openFiles(files));
    window.addEventListener("hashchange", () => this.openLink());
    // A tab that crashes or hangs never gets here, and leaves the mark as it is.
    window.addEventListener("pagehide", () => settings.unfinished.set(this.status.isSlow ? this.shelf.id : ""));
  }

  async start(): Promise<void> {
    const unfinished = settings.unfinished.get();
    await saveStashed().catch((error) => notify("error", `Your last edit could not be restored: ${error}`));
    if (await this.openLink()) return;
    const opened = await this.shelf.resume();
    const { id } = this.shelf;
    if (!unfinished.startsWith(id) || this.shelf.isExample()) {
      settings.unfinished.set(id);
      this.open(opened);
    } else if (unfinished === id) {
      const mark = `${id}, even when paused`;
      settings.unfinished.set(mark);
      this.open(opened);
      this.pause("Paused", "The last run on this input did not finish. Edit it, or press Run.");
      await this.identify(this.engine.on(this.work, new AbortController().signal));
      // The page has survived. Tabs share the mark, so another would otherwise take this one for crashed.
      if (settings.unfinished.get() === mark) settings.unfinished.set(id);
    } else {
      notify("error", `The page did not survive showing ${opened.work.name}. It is still in the menu.`);
      this.open(this.shelf.firstExample());
    }
  }

  edit(change: Partial<Work>): void {
    this.work = { ...this.work, ...change };
    this.shelf.update(this.work);
    this.describeWork();
    this.setResult(undefined);
    this.refresh(PAUSE_MILLISECONDS);
  }

  refresh(delay = 0): void {
    settings.view.set(this.tabs.current.id);
    void this.begin(async (ask, signal) => {
      await new Promise((resolve) => setTimeout(resolve, delay));
      signal.throwIfAborted();
      settings.unfinished.set(this.shelf.id);
      await this.run(ask);
    });
  }

  /** Aborts what is under way, and does `job` instead. */
  private async begin(job: (ask: Ask, signal: AbortSignal) => Promise<void>): Promise<void> {
    this.current.abort();
    this.current = new AbortController();
    const { signal } = this.current;
    this.status.start();
    try {
      await job(this.engine.on(this.work, signal), signal);
    } catch (error) {
      if (!signal.aborted) this.showFailure(diagnosticsOf(error), "This view cannot be shown");
    }
    if (signal.aborted) return;
    this.status.stop(true);
    settings.unfinished.set("");
  }

  private pause(title: string, advice: string): void {
    this.current.abort();
    this.status.stop(false);
    this.status.show(h("span", { className: "badge warning" }, title));
    this.showFailure([warning(advice)], title, advice);
  }

  private async run(ask: Ask): Promise<void> {
    const { work } = this;
    await this.identify(ask);
    if (!work.text.trim()) {
      this.showProblems([]);
      this.status.show();
      return this.showFailure([], "There is no input yet", "Type some, drop a file, or choose an example.");
    }
    const report: OptimizeReport | Diagnostic[] = await ask("optimize").catch(diagnosticsOf);
    const { isFresh } = this;
    this.isFresh = false;
    if (Array.isArray(report)) {
      if (isFresh && report[0]?.file === FILES.input) this.input.reveal(report[0]);
      this.showProblems(report);
      this.status.showErrors(report.length);
      this.showFailure(report, "There is no result", "The list of problems says why.");
      return;
    }
    this.showProblems(report.warnings.map(warning));
    this.status.showResult(report);
    this.setResult(report.binary);
    this.tabs.cover();
    const view = this.tabs.current;
    await view.show({ work, ask, report });
    view.element.classList.remove("stale");
  }

  private showFailure(diagnostics: Diagnostic[], title: string, advice?: string): void {
    const view = this.tabs.current;
    if (view.showFailure) {
      this.tabs.cover();
      view.showFailure(title, diagnostics);
    } else {
      this.tabs.cover(h("h2", {}, title), advice ? note(advice) : problemList(diagnostics));
    }
  }

  /** Marks each problem in the editor that has its text, and lists them all. */
  private showProblems(diagnostics: Diagnostic[]): void {
    const sources = [
      { file: FILES.input, editor: this.input, view: undefined },
      ...this.tabs.views.flatMap((view) => (view.source ? [{ ...view.source, view }] : [])),
    ];
    for (const { file, editor } of sources) editor.mark(diagnostics.filter((it) => it.file === file));
    const placer = (diagnostic: Diagnostic): (() => void) | undefined => {
      const source = sources.find(({ file }) => file === diagnostic.file);
      return (
        source &&
        (() => {
          if (source.view) this.tabs.choose(source.view.id);
          if (source.view) this.refresh();
          source.editor.goTo(diagnostic);
        })
      );
    };
    fill(byId("problems", HTMLElement), diagnostics.length > 0 && problemList(diagnostics, placer));
  }

  private setResult(result: Bytes | undefined): void {
    this.result = result;
    byId("download", HTMLButtonElement).disabled = !result;
  }

  private describeWork(): void {
    const { name, rules } = this.work;
    // Rules change the result in every view, so their tab shows that there are some.
    byId("tab-rule", HTMLElement).classList.toggle("in-use", rules.trim() !== "");
    fill(byId("name", HTMLElement), clipped(name, 200));
  }

  private async identify(ask: Ask): Promise<void> {
    const kind = await ask("kind");
    this.input.setLanguage(kind === "llvm-text" ? "llvm" : "spirv");
    fill(byId("language", HTMLElement), KINDS[kind]);
  }

  private open({ work, view }: Opened): void {
    [this.work, this.isFresh] = [work, true];
    this.describeWork();
    this.input.reset(work.text);
    this.input.showCode();
    this.options.open(work);
    for (const each of this.tabs.views) each.open?.(work);
    this.tabs.choose(view);
    this.tabs.cover(note("Working…"));
    this.showProblems([]);
    this.status.show();
    this.setResult(undefined);
    this.refresh();
  }

  /** Opens what `read` gives as a new piece of work. If that fails, the page stays as it was. */
  private async openNew(what: string, read: (ask: Ask) => Promise<Opened>): Promise<boolean> {
    let isOpen = false;
    await this.begin(async (ask) => {
      try {
        const opened = await read(ask);
        this.shelf.add(opened.work);
        this.open(opened);
        isOpen = true;
      } catch (error) {
        notify("error", `${what} cannot be opened: ${sentence(error)}.`);
        if (this.shelf.id) this.refresh();
      }
    });
    return isOpen;
  }

  /** A module starts new work. A file of rules or a job is added to it. */
  private async openFiles(files: File[]): Promise<void> {
    const fieldOf = ({ name }: File) => (/\.rules$/i.test(name) ? "rules" : /\.toml$/i.test(name) ? "job" : "text");
    if (files.length === 0) return;
    await this.openNew(files.map((file) => file.name).join(", "), async (ask) => {
      if (new Set(files.map(fieldOf)).size < files.length) throw new Error("the page takes one module at a time");
      // What suited an example need not suit the user's module, and a job is for one module.
      const settled = this.shelf.isExample() ? BLANK : { ...this.work, job: "" };
      let work = files.some((file) => fieldOf(file) === "text") ? settled : this.work;
      for (const file of files) {
        if (file.size > MAX_TEXT) throw new Error(`it is larger than ${MAX_TEXT_IN_WORDS}`);
        const data = new Uint8Array(await file.arrayBuffer());
        const { text, binary, isBitcode } = await ask("read", { name: file.name, data, target: work.target });
        const field = fieldOf(file);
        work = field === "text" ? { ...work, name: file.name, text, binary } : { ...work, [field]: text };
        if (isBitcode) notify("good", `${file.name} is LLVM bitcode. The input is the SPIR-V that it compiles to.`);
      }
      return { work, view: this.tabs.current.id };
    });
  }

  private async openLink(): Promise<boolean> {
    const fragment = location.hash;
    if (!isLink(fragment)) return false;
    // A reload must neither undo later edits nor repeat a link that went wrong.
    history.replaceState(null, "", location.pathname + location.search);
    return this.openNew("The link", async (ask) => {
      const { work, view } = await follow(fragment);
      const read = work.binary && (await ask("read", { name: "link.spv", data: work.binary, target: "" }));
      return { work: { ...work, text: read?.text ?? work.text }, view };
    });
  }

  private async share(): Promise<void> {
    const link = await linkTo({ work: this.work, view: this.tabs.current.id }).catch((error) => {
      notify("error", `There is no link: ${sentence(error)}.`);
    });
    if (!link) return;
    try {
      await navigator.clipboard.writeText(link);
      notify("good", "Link copied. It holds the whole input, and nothing was uploaded.");
    } catch {
      const field = h("input", { value: link, readOnly: true, ariaLabel: "Link" });
      notify("good", "Copy this link:", field);
      field.focus();
      field.select();
    }
  }
}
