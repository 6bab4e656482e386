// Highlighting. Each language is a table of tokens, of which the first that matches is taken.

import { HighlightStyle, StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import type { Extension } from "@codemirror/state";
import { tags } from "@lezer/highlight";

/** Each kind of token, whose name is also its class in the style sheet. */
const KINDS = {
  comment: tags.comment,
  string: tags.string,
  number: tags.number,
  id: tags.variableName,
  result: tags.definition(tags.variableName),
  op: tags.keyword,
  control: tags.controlKeyword,
  type: tags.typeName,
  word: tags.atom,
};

type Tokens = [RegExp, keyof typeof KINDS][];

const NUMBER: Tokens[number] = [/^-?(0x[\da-f.]+(p[-+]?\d+)?|\d[\d.]*(e[-+]?\d+)?)/i, "number"];

export const CONTROL = /^Op(Label|Branch\w*|Switch|Return\w*|Kill|Unreachable|\w+Merge|Function(End)?)\b/;

const SPIRV: Tokens = [
  [/^[;⋯].*/, "comment"],
  [/^%[^\s;"]+(?=\s+=)/, "result"],
  [/^%[^\s;"]+/, "id"],
  [CONTROL, "control"],
  [/^OpType\w+/, "type"],
  [/^Op[A-Z]\w*/, "op"],
  [/^(\d?[A-Z_a-z])\w*/, "word"],
];

const LLVM: Tokens = [
  [/^;.*/, "comment"],
  [/^[%@!#][-\w.$]+(?=\s+=)|^[-\w.$]+:/, "result"],
  [/^[%@!#][-\w.$]+/, "id"],
  [/^(i\d+|ptr|void|half|bfloat|float|double|label|metadata)\b/, "type"],
  [/^(define|declare|br|switch|ret|unreachable)\b/, "control"],
  [/^[a-z_]\w*/i, "op"],
];

const RULES: Tokens = [
  [/^;.*/, "comment"],
  [/^\w+(?=\s*(\[.*\])?\s*:)/, "result"],
  [/^(=>|(if|version)\b)/, "control"],
  [/^\[[^\]]*\]/, "word"],
  [/^[A-Z][\w.]*/, "op"],
  [/^#?[a-z_]\w*/, "id"],
];

const JOB: Tokens = [
  [/^#.*/, "comment"],
  [/^\[[a-z][^\]]*\]\s*$/i, "control"],
  [/^[a-z_][\w.]*/i, "id"],
];

function language(tokens: Tokens, comment: string): Extension {
  // SPIR-V's `2D` is a word, but `0x1F` and `1e5` are numbers.
  const table: Tokens = [[/^\dD\b/, "word"], NUMBER, ...tokens];
  return StreamLanguage.define<{ inString: boolean }>({
    startState: () => ({ inString: false }),
    tokenTable: Object.fromEntries(Object.entries(KINDS).map(([kind, tag]) => [`kind-${kind}`, tag])),
    languageData: { commentTokens: { line: comment }, wordChars: "%@" },
    token(stream, state) {
      // A string may span lines, but a difference may leave out one of its ends.
      if (stream.sol() && stream.match(/^(⋯|[-+ ] *(%\S+ = )?Op[A-Z])/, false)) state.inString = false;
      if (state.inString || stream.eat('"')) {
        stream.match(/^(?:[^"\\]+|\\.?)*/);
        state.inString = !stream.eat('"');
        return "kind-string";
      }
      if (stream.eatSpace()) return null;
      const kind = table.find(([pattern]) => stream.match(pattern))?.[1];
      if (!kind) stream.next();
      return kind ? `kind-${kind}` : null;
    },
  });
}

export const LANGUAGES = {
  spirv: language(SPIRV, ";"),
  llvm: language(LLVM, ";"),
  rules: language(RULES, ";"),
  job: language(JOB, "#"),
};

export type Language = keyof typeof LANGUAGES;

export const highlighting = syntaxHighlighting(
  HighlightStyle.define(Object.entries(KINDS).map(([kind, tag]) => ({ tag, class: `token-${kind}` }))),
);
