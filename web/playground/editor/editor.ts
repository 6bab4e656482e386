// The editor, which is CodeMirror. It leaves the Tab key alone, so that the keyboard can always move on.

import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { lintKeymap, type Diagnostic as Mark, setDiagnostics } from "@codemirror/lint";
import { searchKeymap } from "@codemirror/search";
import { Annotation, Compartment, EditorState, type Extension, type Range, type Text } from "@codemirror/state";
import {
  Decoration,
  type DecorationSet,
  EditorView,
  highlightActiveLine,
  highlightActiveLineGutter,
  highlightSpecialChars,
  keymap,
  lineNumbers,
  placeholder,
} from "@codemirror/view";
import type { Diagnostic } from "../../package/index.js";
import { clipped } from "../dom.js";
import { ids } from "./ids.js";
import { highlighting, LANGUAGES, type Language } from "./languages.js";

export interface EditorOptions {
  /** What a screen reader calls it. */
  label: string;
  language: Language;
  /** Hears of the user's edits. Without it, the text is read-only. */
  onEdit?: (text: string) => void;
  placeholder?: string;
  /** Whether its lines start with `-` and `+`. */
  isDifference?: boolean;
}

const SIGNS: Record<string, Decoration> = {
  "-": Decoration.line({ class: "line-removed" }),
  "+": Decoration.line({ class: "line-added" }),
  "⋯": Decoration.line({ class: "line-skipped" }),
};

function signedLines({ state, viewport }: EditorView): DecorationSet {
  const lines: Range<Decoration>[] = [];
  for (let at = viewport.from; at < viewport.to; at = state.doc.lineAt(at).to + 1) {
    const sign = SIGNS[state.sliceDoc(at, at + 1)];
    if (sign) lines.push(sign.range(at));
  }
  return Decoration.set(lines);
}

/** The part of its line that a diagnostic is about. */
function placeOf(doc: Text, { line: number = 1, instruction = "", span }: Diagnostic): { from: number; to: number } {
  const line = doc.line(Math.min(number, doc.lines));
  // A span counts bytes, and the editor UTF-16. They agree in ASCII, and otherwise the quoted text is looked for.
  const fits = span && span[0] >= line.from && doc.sliceString(span[0], span[0] + instruction.length) === instruction;
  const from = fits ? Math.min(span[0], line.to) : line.from + line.text.indexOf(instruction);
  if (from < line.from || !(fits || instruction)) return { from: line.to - line.text.trimStart().length, to: line.to };
  return { from, to: from + instruction.length };
}

/** Marks a change that the user did not type. */
const replacement = Annotation.define<boolean>();

export class Editor {
  private readonly view: EditorView;
  private readonly language = new Compartment();
  private readonly extensions: Extension;
  private current: Language;

  constructor({ label, language, onEdit, placeholder: hint, isDifference }: EditorOptions) {
    this.current = language;
    this.extensions = [
      isDifference ? EditorView.decorations.of(signedLines) : [lineNumbers(), highlightActiveLineGutter()],
      onEdit ? [highlightActiveLine(), hint ? placeholder(hint) : []] : EditorState.readOnly.of(true),
      language === "spirv" ? ids : [],
      history(),
      highlighting,
      highlightSpecialChars(),
      keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap, ...lintKeymap]),
      EditorView.contentAttributes.of({ "aria-label": label, ...(!onEdit && { inputmode: "none" }) }),
      // The page opens a dropped file, where the editor would paste it.
      EditorView.domEventHandlers({ drop: (event) => event.dataTransfer?.types.includes("Files") }),
      EditorView.updateListener.of(({ docChanged, transactions, state }) => {
        if (docChanged && !transactions.some((it) => it.annotation(replacement))) onEdit?.(state.doc.toString());
      }),
    ];
    this.view = new EditorView();
    this.reset("");
  }

  get element(): HTMLElement {
    return this.view.dom;
  }

  /** Starts afresh at the top, with nothing to undo. */
  reset(doc: string): void {
    const extensions = [this.extensions, this.language.of(LANGUAGES[this.current])];
    this.view.setState(EditorState.create({ doc, extensions }));
    this.view.scrollDOM.scrollTo(0, 0);
  }

  /** Replaces the text of a read-only editor, and stays at the same line. */
  update(text: string): void {
    const { state, scrollDOM } = this.view;
    if (text === state.doc.toString()) return;
    const top = state.doc.lineAt(this.view.lineBlockAtHeight(scrollDOM.scrollTop).from).number;
    const changes = { from: 0, to: state.doc.length, insert: text };
    this.view.dispatch({ changes, selection: { anchor: 0 }, annotations: replacement.of(true) });
    this.scrollTo(top);
  }

  setLanguage(language: Language): void {
    if (language !== this.current) this.view.dispatch({ effects: this.language.reconfigure(LANGUAGES[language]) });
    this.current = language;
  }

  /** Scrolls past the declarations of a long module, to its first function. */
  showCode(): void {
    const { doc } = this.view.state;
    const at = doc.toString().search(/^ *%\S+ = OpFunction /m);
    if (at >= 0 && doc.lines > 80) this.scrollTo(doc.lineAt(at).number);
  }

  mark(diagnostics: Diagnostic[]): void {
    const { state } = this.view;
    const toMark = (it: Diagnostic): Mark => ({
      ...placeOf(state.doc, it),
      severity: it.severity,
      message: clipped([it.message, it.help].filter(Boolean).join("\n"), 2000),
    });
    const marks = diagnostics.filter((it) => it.line !== undefined).slice(0, 500);
    this.view.dispatch(setDiagnostics(state, marks.map(toMark)));
  }

  /** Scrolls to a problem, and leaves the focus where it is. */
  reveal({ line }: Diagnostic): void {
    if (line !== undefined) this.scrollTo(Math.max(1, line - 8));
  }

  goTo(diagnostic: Diagnostic): void {
    const { from, to } = placeOf(this.view.state.doc, diagnostic);
    const effects = EditorView.scrollIntoView(from, { y: "center" });
    this.view.dispatch({ selection: { anchor: from, head: to }, effects });
    this.view.focus();
  }

  private scrollTo(number: number): void {
    const { doc } = this.view.state;
    const line = doc.line(Math.min(number, doc.lines));
    // CodeMirror would also scroll the page, if that is narrow and the editor is out of sight.
    this.view.requestMeasure({
      read: (view) => view.lineBlockAt(Math.min(line.from, view.state.doc.length)).top,
      write: (top, view) => view.scrollDOM.scrollTo({ top }),
    });
  }
}
