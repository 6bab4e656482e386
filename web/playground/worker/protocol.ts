// The messages between the page and its worker. The first is the compiled WebAssembly, and each later one a request.

import type { Diagnostic } from "../../package/index.js";
import type { Work } from "../work.js";

/** What diagnostics call the texts of the work. A file's own name could be mistaken for one of the others. */
export const FILES = { input: "input", rules: "rule", job: "job" } as const;

export interface Request {
  task: string;
  work: Work;
  argument: unknown;
}

export type Reply = { value: unknown } | { diagnostics: Diagnostic[] } | { message: string };
