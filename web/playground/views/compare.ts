// The module at work before and after the passes: `equiv`'s verdict, and for a fragment shader both pictures.

import type { Diagnostic, Drawing } from "../../package/index.js";
import { button, type Child, download, fill, h, note, plural, prose, scroller, select } from "../dom.js";
import { Editor } from "../editor/editor.js";
import type { Ask } from "../engine.js";
import { diagnosticsOf, problemList } from "../problems.js";
import { SIZES, sameBytes } from "../work.js";
import { FILES } from "../worker/protocol.js";
import type { Page, View } from "./view.js";

/** The third picture shows each difference this many times as bright. */
const GAIN = 16;

class Frame {
  private readonly canvas = h("canvas", { role: "img" });
  private readonly context = this.canvas.getContext("2d", { willReadFrequently: true });
  private readonly remark = h("small");
  readonly element: HTMLElement;

  constructor(title: string) {
    this.canvas.ariaLabel = title;
    this.element = h("figure", {}, this.canvas, h("figcaption", {}, title, this.remark));
  }

  clear(size: number): void {
    Object.assign(this.canvas, { width: size, height: size });
    this.remark.textContent = "";
  }

  async draw({ png }: Drawing): Promise<ImageData | undefined> {
    const bitmap = await createImageBitmap(new Blob([png]));
    this.context?.drawImage(bitmap, 0, 0);
    return this.context?.getImageData(0, 0, bitmap.width, bitmap.height);
  }

  /** A canvas loses the colour of a transparent pixel, so only the files can tell that the pictures are the same. */
  drawDifference(before: ImageData, after: ImageData, areFilesEqual: boolean): void {
    const image = new ImageData(before.width, before.height);
    let [differing, worst] = [0, 0];
    for (let at = 0; at < image.data.length; at += 4) {
      const gap = (channel: number): number =>
        Math.abs((before.data[at + channel] ?? 0) - (after.data[at + channel] ?? 0));
      const largest = Math.max(gap(0), gap(1), gap(2), gap(3));
      image.data.set([GAIN * Math.max(gap(0), gap(3)), GAIN * gap(1), GAIN * gap(2), 255], at);
      [differing, worst] = [differing + Math.sign(largest), Math.max(worst, largest)];
    }
    this.context?.putImageData(image, 0, 0);
    const unseen = areFilesEqual ? "No pixel differs" : "Only colours that transparency hides differ";
    this.remark.textContent = differing ? `${plural(differing, "pixel")}, by up to ${worst} of 255` : unseen;
  }
}

export function compareView(page: Page): View {
  const verdict = h("div", { className: "verdict", role: "status" });
  const frames = { before: new Frame("Before"), after: new Frame("After"), gap: new Frame(`Difference × ${GAIN}`) };
  const sizes = SIZES.map((it): [string, string] => [`${it}`, `${it} × ${it}`]);
  const size = select("Size of the pictures", sizes, () => page.edit({ size: Number(size.value) }));
  const troubles = h("div");
  const pictures = h(
    "section",
    { hidden: true },
    h("div", { className: "heading" }, h("h3", {}, "Drawn by Spirel’s interpreter"), size),
    h("div", { className: "frames" }, ...Object.values(frames).map((frame) => frame.element)),
  );
  const editor = new Editor({
    label: "Job",
    language: "job",
    placeholder: "# For example:\nversion = 2\n\n[inputs]\nmaterial.roughness = 0.5",
    onEdit: (job) => page.edit({ job }),
  });
  const inputs = h(
    "section",
    { className: "job" },
    h("h3", {}, "Your own inputs"),
    note(
      "A job file, as for “spirel run”. What it leaves out is generated, and each vec2 input runs across the frame.",
    ),
    editor.element,
  );

  const problems = (diagnostics: Diagnostic[]): Child => {
    const isInJob = (it: Diagnostic): boolean => it.file === FILES.job;
    if (diagnostics.some(isInJob)) editor.mark(diagnostics.filter(isInJob));
    const placer = (it: Diagnostic) => (isInJob(it) ? () => editor.goTo(it) : undefined);
    return diagnostics.length > 0 && problemList(diagnostics, placer);
  };

  const pronounce = (kind: string, title: string, ...details: Child[]): void => {
    verdict.className = `verdict ${kind}`;
    fill(verdict, h("b", {}, title), ...details);
  };

  const judge = async (ask: Ask): Promise<void> => {
    const found = await ask("equiv").catch(diagnosticsOf);
    if (Array.isArray(found)) return pronounce("warning", "equiv cannot tell", problems(found));
    const [text, job] = [h("p", {}, ...prose(found.text.trim())), found.job];
    if (found.same) return pronounce("good", "equiv found no difference", text);
    const save = !!job && button("Download the job that shows it", () => download("difference.toml", job));
    pronounce("error", "equiv found a difference", text, save);
  };

  const draw = async (ask: Ask): Promise<Diagnostic[]> => {
    const before = await ask("draw", "before");
    const original = await frames.before.draw(before);
    const after = await ask("draw", "after");
    const result = await frames.after.draw(after);
    if (original && result) frames.gap.drawDifference(original, result, sameBytes(before.png, after.png));
    return after.problems.length > 0 ? after.problems : before.problems;
  };

  const clear = (length: number): void => {
    for (const frame of Object.values(frames)) frame.clear(length);
    fill(troubles);
    editor.mark([]);
  };

  return {
    id: "compare",
    title: "Draw & test",
    element: h(
      "div",
      { className: "live" },
      scroller("Pictures and verdict", "report", verdict, pictures, troubles, inputs),
    ),
    source: { file: FILES.job, editor },
    open(work) {
      editor.reset(work.job);
      size.value = `${work.size}`;
    },
    async show({ ask, work }) {
      clear(work.size);
      pronounce("", "Testing…", h("p", {}, "equiv runs both modules on generated inputs."));
      pictures.hidden = !(await ask("isFragmentShader"));
      await judge(ask);
      if (!pictures.hidden) fill(troubles, problems(await draw(ask).catch(diagnosticsOf)));
    },
    showFailure(title, diagnostics) {
      clear(Number(size.value));
      pronounce("warning", title, problems(diagnostics));
    },
  };
}
