/** One problem. It has the fields of the command's `--json` diagnostics. */
export interface Diagnostic {
  severity: "error" | "warning";
  /** The stable name of this kind of problem, such as `bad-magic`. */
  code: string;
  /** What is wrong. The wording may change. */
  message: string;
  notes: string[];
  /** What to do about it. */
  help?: string;
  /** The name of the Vulkan rule that is broken. */
  vuid?: string;
  file?: string;
  /** The line in that file, from 1. For a binary it is the line of the default disassembly. */
  line?: number;
  /** The start and end of the part of a text that is at fault, in bytes of UTF-8. */
  span?: [number, number];
  /** The position of the instruction's first word. */
  word?: number;
  /** The text of the instruction or token at fault. */
  instruction?: string;
  /** The function that holds the instruction, such as `%main`. */
  function?: string;
  /** Where the instruction came from, as `FILE:LINE`, if the module has debug information. */
  source?: string;
  /** All of this as the command prints it. */
  rendered: string;
}

/** Why a function failed. Its message is what the command would print. */
export class SpirelError extends Error {
  override readonly name = "SpirelError";
  /** The problems, of which there is at least one. */
  readonly diagnostics: Diagnostic[];

  constructor(diagnostics: Diagnostic[], options?: ErrorOptions) {
    const rendered = diagnostics.map((diagnostic) => diagnostic.rendered);
    super(rendered.join("").trimEnd(), options);
    this.diagnostics = diagnostics;
  }
}

export function errorOf(code: string, message: string, options?: ErrorOptions): SpirelError {
  const rendered = `error[${code}]: ${message}\n`;
  return new SpirelError([{ severity: "error", code, message, notes: [], rendered }], options);
}
