// Makes the output of `diff` easy to read: its ids get the names that the disassembly has, and long unchanged runs go.

import * as spirel from "../../package/index.js";

export interface Difference {
  text: string;
  removed: number;
  added: number;
}

const CONTEXT = 3;
/** The column at which the disassembler starts an opcode. */
const OPCODE_COLUMN = 15;

function namesOf(module: spirel.Bytes): Map<string, string> {
  const results = (rawId: boolean): string[] => spirel.disassemble(module, { rawId }).match(/^ *%\S+ = Op/gm) ?? [];
  const id = (line = ""): string => line.trim().slice(0, -" = Op".length);
  const names = results(false);
  return new Map(results(true).map((raw, at) => [id(raw), id(names[at])]));
}

function named(text: string, names: Map<string, string>): string {
  const rename = (token: string): string => names.get(token) ?? token;
  const align = (_: string, sign: string, result = ""): string => sign + result.padStart(OPCODE_COLUMN);
  return text.replace(/"[^"\\]*(?:\\[\s\S][^"\\]*)*"|%\d+/g, rename).replace(/^([-+ ])(%\S+ = )?(?=Op[A-Z])/gm, align);
}

function withoutUnchanged(lines: string[]): string[] {
  const kept: string[] = [];
  let start = 0;
  for (let end = 0; end <= lines.length; end += 1) {
    const line = lines[end];
    if (line?.startsWith(" ")) continue;
    const [from, to] = [start === 0 ? 0 : start + CONTEXT, line === undefined ? end : end - CONTEXT];
    const isLong = to - from > 2;
    kept.push(...lines.slice(start, isLong ? from : end));
    if (isLong) kept.push(`⋯ ${to - from} unchanged lines`, ...lines.slice(to, end));
    if (line !== undefined) kept.push(line);
    start = end + 1;
  }
  return kept;
}

export function difference(before: spirel.Bytes, after: spirel.Bytes, isWhole: boolean): Difference {
  const lines = named(spirel.diff(before, after, { noIndent: true }), namesOf(before))
    .trimEnd()
    .split("\n");
  const count = (sign: string): number => lines.filter((line) => line.startsWith(sign)).length;
  return { text: (isWhole ? lines : withoutUnchanged(lines)).join("\n"), removed: count("-"), added: count("+") };
}
