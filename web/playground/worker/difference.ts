// Makes the output of `diff` easy to read: long unchanged runs go.

import * as spirel from "../../package/index.js";

export interface Difference {
  text: string;
  removed: number;
  added: number;
}

const CONTEXT = 3;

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
  const lines = spirel.diff(before, after, { friendlyNames: true }).trimEnd().split("\n");
  const count = (sign: string): number => lines.filter((line) => line.startsWith(sign)).length;
  return { text: (isWhole ? lines : withoutUnchanged(lines)).join("\n"), removed: count("-"), added: count("+") };
}
