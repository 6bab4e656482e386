// What the user is working on, as it is saved and as links carry it.

import type { Bytes } from "../package/index.js";

export interface Work {
  /** The name of the input's file. */
  name: string;
  /** Assembly or LLVM IR. */
  text: string;
  /** The `.spv` that `text` was disassembled from. It is the input until the text is edited, so its every bit counts. */
  binary?: Bytes;
  flags: string;
  /** A target environment, or nothing. */
  target: string;
  rules: string;
  job: string;
  /** The width and height at which a fragment shader is drawn. */
  size: number;
}

/** Work, and the id of the view in which to show it. */
export interface Opened {
  work: Work;
  view: string;
}

export const BLANK: Work = { name: "untitled", text: "", flags: "-O", target: "", rules: "", job: "", size: 256 };

export const SIZES = [32, 64, 128, 256, 512];

/** The most characters of any one text. The editor takes about a second to show that many. */
export const MAX_TEXT = 32 << 20;
export const MAX_TEXT_IN_WORDS = "32 MB";

/** The version of saved work and of links. Every later release must read this one. */
const FORMAT = 1;

export function stored(work: Work): object {
  return { format: FORMAT, ...work };
}

/** Checks what was stored, which in a link a stranger may have written. */
export function restored(record: unknown): Work {
  const fields = Object(record) as Record<string, unknown>;
  if (fields.format !== FORMAT) {
    throw new Error(typeof fields.format === "number" ? "a newer Spirel made it" : "it is damaged");
  }
  const text = (name: keyof Work): string => {
    const value = fields[name];
    if (typeof value !== "string") throw new Error(`its field “${name}” is damaged`);
    return value;
  };
  // These stand in controls of one line, which are slow to show a long text.
  const line = (name: keyof Work): string => {
    if (text(name).length > 1 << 16) throw new Error(`its field “${name}” is too long`);
    return text(name);
  };
  return {
    name: line("name"),
    text: text("text"),
    binary: fields.binary instanceof Uint8Array ? (fields.binary as Bytes) : undefined,
    flags: line("flags"),
    target: line("target"),
    rules: text("rules"),
    job: text("job"),
    size: SIZES.find((size) => size === fields.size) ?? BLANK.size,
  };
}

/** The input's name without its ending. */
export function stem(work: Work): string {
  return work.name.replace(/\.(spv|spvasm|ll|bc|txt)$/i, "") || "module";
}

export function sameBytes(a?: Uint8Array, b?: Uint8Array): boolean {
  return a && b ? a.length === b.length && a.every((byte, at) => byte === b[at]) : a === b;
}
