// The user's own rewrite rules: checked, applied, and their effect shown, as they are typed.

import type { Diagnostic, RuleReport } from "../../package/index.js";
import { button, capped, clipped, code, fill, h, note, plural } from "../dom.js";
import { Editor } from "../editor/editor.js";
import { problemList } from "../problems.js";
import { FILES } from "../worker/protocol.js";
import { type Page, tally, toolbar, type View } from "./view.js";

const TEMPLATE = `; name [fast-math flags]: (pattern) if guards => (replacement)
; An instruction has no Op, type or result id. #c matches a constant.
version 1

square_root [fast]: (GLSL.Sqrt x) => (FMul x (GLSL.InverseSqrt x))
`;

const LOOKS = { proved: "good", tested: "good", unchecked: "warning", refuted: "error" };

export function ruleView(page: Page): View {
  const editor = new Editor({
    label: "Your rules",
    language: "rules",
    placeholder: "name: (IMul x 2) => (IAdd x x)",
    onEdit: (rules) => page.edit({ rules }),
  });
  const effect = new Editor({ label: "What your rules change", language: "spirv", isDifference: true });
  const verdicts = h("div", { className: "rule-verdicts", role: "status" });
  const summary = h("span", { className: "summary" });
  const placer = (it: Diagnostic) => (it.file === FILES.rules ? () => editor.goTo(it) : undefined);
  const start = button("Start from a rule", () => {
    editor.reset(TEMPLATE);
    page.edit({ rules: TEMPLATE });
  });

  const showEffect = (text: string, ...headline: (Node | string)[]): void => {
    fill(summary, h("b", {}, "What your rules change"), ...headline);
    effect.update(text);
  };

  const list = ({ rules }: RuleReport, firings: Map<string, number>): Node => {
    const item = ({ name, verdict, text }: RuleReport["rules"][number]): Node =>
      h(
        "li",
        {},
        h("span", { className: `badge ${LOOKS[verdict]}` }, verdict),
        h("div", {}, code(name), h("small", {}, clipped(text, 2000))),
        h("span", { className: "badge" }, `fired ${plural(firings.get(name) ?? 0, "time")}`),
      );
    return h("ul", { className: "problems" }, ...capped(rules, item, (text) => h("li", {}, text)));
  };

  return {
    id: "rule",
    title: "Your rule",
    element: h("div", { className: "rule live" }, editor.element, verdicts, toolbar(summary), effect.element),
    source: { file: FILES.rules, editor },
    open: (work) => editor.reset(work.rules),
    async show({ ask, work, report }) {
      if (!work.rules.trim()) {
        const invitation = note("Write a rewrite rule above. It is checked, and applied with the passes, as you type.");
        fill(verdicts, h("div", { className: "heading" }, invitation, start));
        return showEffect("");
      }
      fill(verdicts, h("div", { className: "heading" }, note("Checking…")));
      const difference = await ask("ruleEffect");
      showEffect(difference.text, ...tally(difference));
      const checked = await ask("checkRules");
      editor.mark(checked.warnings);
      const warnings = checked.warnings.length > 0 && problemList(checked.warnings, placer);
      fill(verdicts, list(checked, new Map(report.ruleFirings)), warnings);
    },
    showFailure(_, diagnostics) {
      fill(verdicts, problemList(diagnostics, placer));
      showEffect("");
    },
  };
}
