// The result as text, and its difference from the input.

import { fill, h } from "../dom.js";
import { Editor } from "../editor/editor.js";
import { type Page, tally, toolbar, type View, wholeChoice } from "./view.js";

export function resultView(): View {
  const editor = new Editor({ label: "Result", language: "spirv" });
  let isNew = true;
  return {
    id: "result",
    title: "Result",
    element: h("div", {}, editor.element),
    open() {
      isNew = true;
    },
    async show({ ask }) {
      const text = await ask("text");
      if (!isNew) return editor.update(text);
      editor.reset(text);
      editor.showCode();
      isNew = false;
    },
  };
}

export function differenceView(page: Page): View {
  const editor = new Editor({ label: "Difference", language: "spirv", isDifference: true });
  const [summary, whole] = [h("span", { className: "summary" }), wholeChoice(page)];
  return {
    id: "difference",
    title: "Difference",
    element: h("div", {}, toolbar(summary, whole.element), editor.element),
    open: () => editor.reset(""),
    async show({ ask }) {
      const difference = await ask("difference", whole.isWhole());
      fill(summary, ...tally(difference), "Compared by structure, with the ids of the input");
      editor.update(difference.text);
    },
  };
}
