// Each stage of the pipeline, with what it changed.

import { clipped, count, fill, h } from "../dom.js";
import { Editor } from "../editor/editor.js";
import type { StageSummary } from "../worker/tasks.js";
import { type Page, tally, toolbar, type View, wholeChoice } from "./view.js";

const MAX_STAGES = 3000;

export function stagesView(page: Page): View {
  const editor = new Editor({ label: "Stage", language: "spirv", isDifference: true });
  const [summary, whole] = [h("span", { className: "summary" }), wholeChoice(page)];
  const list = h("div", { className: "stage-list", role: "radiogroup", ariaLabel: "Stages" });
  let chosen = 1;
  let listed = "";

  const row = (stage: StageSummary, at: number, all: StageSummary[]): Node => {
    const change = stage.instructions - (all[at - 1] ?? stage).instructions;
    const onchange = (): void => {
      chosen = at;
      page.refresh();
    };
    return h(
      "label",
      {},
      h("input", { type: "radio", name: "stage", checked: at === chosen, onchange }),
      h("span", {}, stage.name, stage.function && h("small", {}, clipped(stage.function.replaceAll("`", ""), 200))),
      h(
        "span",
        { className: change < 0 ? "good" : "", title: `${count(stage.instructions)} instructions` },
        at === 0 ? count(stage.instructions) : `${change < 0 ? "−" : change > 0 ? "+" : "±"}${count(Math.abs(change))}`,
      ),
    );
  };

  const detail = h("div", { className: "column" }, toolbar(summary, whole.element), editor.element);
  return {
    id: "stages",
    title: "Stages",
    element: h("div", { className: "stages" }, list, detail),
    open() {
      [chosen, listed] = [1, ""];
    },
    async show({ ask }) {
      const { stages, text, difference } = await ask("stages", { chosen, isWhole: whole.isWhole() });
      chosen = Math.min(chosen, stages.length - 1);
      // Building the list again would take the focus from it.
      if (listed !== JSON.stringify(stages)) fill(list, ...stages.slice(0, MAX_STAGES).map(row));
      listed = JSON.stringify(stages);
      const title = h("b", {}, `${chosen + 1} of ${count(stages.length)}: ${stages[chosen]?.name}`);
      fill(summary, title, ...(difference ? tally(difference) : []));
      editor.reset(difference?.text ?? text);
    },
  };
}
