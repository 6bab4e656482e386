// The control-flow graph, which Spirel lays out itself.

import { button, download, fill, h, note, scroller } from "../dom.js";
import { CONTROL } from "../editor/languages.js";
import { stem } from "../work.js";
import { type Page, sideChoice, toolbar, type View } from "./view.js";

/** A larger picture would hold up the page. */
const MAX_SVG = 1 << 20;

function key(className: string, text: string): Node {
  return h("span", { className: `key ${className}` }, text);
}

function highlight(line: SVGTextElement): void {
  const span = (kind: string, text: string): Node => {
    const element = document.createElementNS(line.namespaceURI, "tspan");
    element.setAttribute("class", `token-${kind}`);
    element.append(text);
    return element;
  };
  const text = line.textContent;
  const [, result = "", op = "", operands = ""] = /^(%\S+ = )?(Op\w+)(.*)/.exec(text) ?? [];
  if (op) fill(line, span("result", result), span(CONTROL.test(op) ? "control" : "op", op), operands);
  else fill(line, span("comment", text));
}

export function graphView(page: Page): View {
  const content = scroller("Control-flow graph", "graph");
  const choice = sideChoice(page);
  let [svg, name] = ["", ""];
  /** Without it, the picture fits the width. */
  let scale: number | undefined;

  const resize = (factor?: number): void => {
    const picture = content.querySelector("svg");
    if (!picture) return;
    const { width } = picture.viewBox.baseVal;
    scale = factor && Math.min(4, Math.max(0.05, (factor * picture.getBoundingClientRect().width) / width));
    picture.style.width = scale ? `${scale * width}px` : `min(100%, ${width}px)`;
  };

  const drawn = (): Node => {
    if (svg.length > MAX_SVG) return note("The graph is too large to show here. Download it instead.");
    // The library escapes the module's strings, and the page's security policy lets no picture run or load anything.
    const picture = new DOMParser().parseFromString(svg, "image/svg+xml").querySelector("svg");
    if (!picture || picture.querySelector("parsererror")) return note("The browser cannot read this graph.");
    if (!picture.querySelector("text")) return note("There is no code to draw.");
    picture.querySelectorAll("text").forEach(highlight);
    const [width, height] = [picture.getAttribute("width"), picture.getAttribute("height")];
    picture.setAttribute("viewBox", `0 0 ${width} ${height}`);
    picture.style.width = scale ? `${scale * Number(width)}px` : `min(100%, ${width}px)`;
    return picture;
  };

  const zoom = (label: string, ariaLabel: string, factor?: number): Node =>
    Object.assign(
      button(label, () => resize(factor)),
      { ariaLabel, title: ariaLabel },
    );
  const tools = toolbar(
    choice.element,
    h(
      "span",
      { className: "group" },
      zoom("−", "Zoom out", 0.8),
      zoom("Fit", "Fit the width"),
      zoom("+", "Zoom in", 1.25),
    ),
    button("Download SVG", () => download(name, svg), "end"),
  );
  const legend = h(
    "div",
    { className: "legend" },
    key("selection", "Selection header"),
    key("loop", "Loop header"),
    key("merge", "To its merge block"),
    key("continue", "To its continue target"),
  );
  return {
    id: "graph",
    title: "Control flow",
    element: h("div", {}, tools, content, legend),
    open() {
      scale = undefined;
      content.scrollTo(0, 0);
    },
    async show({ ask, work }) {
      [svg, name] = [await ask("graph", choice.side()), `${stem(work)}.svg`];
      fill(content, drawn());
    },
  };
}
