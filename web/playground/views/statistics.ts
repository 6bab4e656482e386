// What the passes changed, and where the time went.

import { type Cell, code, count, fill, growth, h, note, scroller, table } from "../dom.js";
import type { View } from "./view.js";

function card(title: string, ...figure: (Node | string)[]): Node {
  return h("div", { className: "card" }, h("small", {}, title), h("div", {}, ...figure));
}

function change(title: string, before: number, after: number): Node {
  return card(
    title,
    h("span", { className: "note" }, `${count(before)} →`),
    h("b", {}, count(after)),
    growth(before, after),
  );
}

/** Rows with the largest figure first, each with a bar. */
function ranked(figures: [string, number][], name: (text: string) => Cell = (text) => text): Cell[][] {
  const sorted = [...figures].sort(([, a], [, b]) => b - a);
  const bar = (value: number): Node => {
    const element = h("div", { className: "bar" });
    element.style.width = `${(100 * value) / (sorted[0]?.[1] || 1)}%`;
    return element;
  };
  return sorted.map(([text, value]) => [name(text), value, bar(value)]);
}

export function totalTime(timings: [string, number][]): string {
  const total = timings.reduce((sum, [, milliseconds]) => sum + milliseconds, 0);
  return `${total.toFixed(total < 10 ? 1 : 0)} ms`;
}

export function statisticsView(): View {
  const content = scroller("Statistics", "report statistics");
  return {
    id: "statistics",
    title: "Statistics",
    element: h("div", {}, content),
    async show({ report }) {
      const timings = report.timings.map(([stage, time]): [string, number] => [stage, Math.round(time * 10) / 10]);
      fill(
        content,
        h(
          "div",
          { className: "cards" },
          change("Instructions in functions", report.instructionsBefore, report.instructionsAfter),
          change("Bytes", report.bytesBefore, report.bytesAfter),
          card("Time in this browser", h("b", {}, totalTime(report.timings))),
        ),
        table("Changes", ["Change", "Count", ""], ranked(report.changes)),
        table("Rules that fired", ["Rule", "Count", ""], ranked(report.ruleFirings, code)),
        table(
          "Remarks",
          ["Remark"],
          report.remarks.map((remark) => [remark]),
        ),
        report.liveInputs !== undefined && table("Live inputs", ["Input"], [[report.liveInputs]]),
        table("Time", ["Stage", "ms", ""], ranked(timings)),
        note("Browsers coarsen their clocks, and speed the WebAssembly up over its first runs."),
      );
    },
  };
}
