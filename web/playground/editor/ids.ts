// Ids that lead to their definitions, in SPIR-V and in LLVM IR. They are found in the text, so they work in a broken module.

import type { EditorState, Extension, Line, Range, Text } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, hoverTooltip, keymap } from "@codemirror/view";
import { clipped, h } from "../dom.js";

const ID = /[%@!#][-\w.$]+/g;
/** Ids are not looked for in a longer line. */
const MAX_LINE = 20_000;

interface Id {
  name: string;
  from: number;
  to: number;
}

function idsIn(line: Line): Id[] {
  const found = line.length > MAX_LINE ? [] : [...line.text.matchAll(ID)];
  return found.map(({ 0: name, index }) => ({ name, from: line.from + index, to: line.from + index + name.length }));
}

function idAt(doc: Text, position: number): Id | undefined {
  return idsIn(doc.lineAt(position)).find((id) => id.from <= position && position <= id.to);
}

/** LLVM's local names are those of one function, so the search starts at the `define` above the use, and wraps around. */
function definitionOf(doc: Text, { name, from }: Id): Id | undefined {
  const label = `${name.slice(1)}:`;
  const use = doc.lineAt(from).number;
  let [number, start] = [0, 1];
  for (const text of doc.iterLines(1, use + 1)) {
    number += 1;
    if (text.startsWith("define ")) start = number;
  }
  const defines = (text: string, at: number): boolean => {
    // A line of a difference starts with a sign.
    if (/^[-+]?\s*(?:attributes )?(\S+)\s*=/.exec(text)?.[1] === name) return true;
    const isHeading = name.startsWith("@")
      ? /^(define|declare) /.test(text)
      : at === start && text.startsWith("define ");
    return isHeading && idsIn(doc.line(at)).some((id) => id.name === name);
  };
  for (const [first, end] of [
    [start, doc.lines + 1],
    [1, start],
  ] as const) {
    number = first - 1;
    for (const text of doc.iterLines(first, end)) {
      number += 1;
      if (name.startsWith("%") && text.startsWith(label)) {
        return { name, from: doc.line(number).from, to: doc.line(number).from + label.length - 1 };
      }
      if (text.includes(name) && defines(text, number)) return idsIn(doc.line(number)).find((id) => id.name === name);
    }
  }
  return undefined;
}

function goToDefinition(view: EditorView, position: number): boolean {
  const id = idAt(view.state.doc, position);
  const definition = id && definitionOf(view.state.doc, id);
  if (!definition) return false;
  // Stopping at the use first lets `undoSelection` return there.
  view.dispatch({ selection: { anchor: position }, userEvent: "select.use" });
  view.dispatch({
    selection: { anchor: definition.from, head: definition.to },
    effects: EditorView.scrollIntoView(definition.from, { y: "center" }),
    userEvent: "select.definition",
  });
  view.focus();
  return true;
}

const occurrence = Decoration.mark({ class: "same-id" });

function occurrences({
  state,
  viewport,
}: {
  state: EditorState;
  viewport: { from: number; to: number };
}): DecorationSet {
  const current = idAt(state.doc, state.selection.main.head);
  const marks: Range<Decoration>[] = [];
  for (let at = viewport.from; current && at < viewport.to; at = state.doc.lineAt(at).to + 1) {
    const same = idsIn(state.doc.lineAt(at)).filter((id) => id.name === current.name);
    marks.push(...same.map((id) => occurrence.range(id.from, id.to)));
  }
  return Decoration.set(marks);
}

const MODIFIER = /Mac|iP/.test(navigator.platform) ? "⌘" : "Ctrl";

export const ids: Extension = [
  EditorView.decorations.of(occurrences),
  keymap.of(
    ["F12", "Mod-b"].map((key) => ({
      key,
      run: (view: EditorView) => goToDefinition(view, view.state.selection.main.head),
      preventDefault: true,
    })),
  ),
  EditorView.domEventHandlers({
    mousedown(event, view) {
      const position = event.ctrlKey || event.metaKey ? view.posAtCoords(event) : null;
      return position !== null && goToDefinition(view, position);
    },
  }),
  hoverTooltip((view, position) => {
    const id = idAt(view.state.doc, position);
    const definition = id && definitionOf(view.state.doc, id);
    if (!definition || definition.from === id.from) return null;
    const line = view.state.doc.lineAt(definition.from);
    const dom = h(
      "button",
      { className: "definition", type: "button", onclick: () => goToDefinition(view, id.from) },
      h("code", {}, clipped(line.text.trim(), 200)),
      h("small", {}, `Line ${line.number} · ${MODIFIER}+click or F12 goes there`),
    );
    return { pos: id.from, end: id.to, above: true, create: () => ({ dom }) };
  }),
];
