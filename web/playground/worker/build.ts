// From the work to a module before and after the passes.

import * as spirel from "../../package/index.js";
import type { Work } from "../work.js";
import { FILES } from "./protocol.js";

export interface Built {
  before: spirel.Bytes;
  report: spirel.OptimizeReport;
}

function rulesOf(work: Work): spirel.Input | undefined {
  return work.rules.trim() ? { name: FILES.rules, data: work.rules } : undefined;
}

/** A target among the flags wins over the one that is chosen. */
export function settingsOf(work: Work): spirel.Settings {
  return spirel.readFlags(work.flags, { targetEnv: work.target || undefined });
}

export function kindOf(work: Work): spirel.InputKind {
  return spirel.inputKind(work.binary ?? work.text);
}

export function build(work: Work, onStage?: (stage: spirel.Stage) => void): Built {
  const { targetEnv } = settingsOf(work);
  // A disassembly stays the module that it was, whatever the target: a newer version has other rules. Numbered ids keep
  // their numbers, so that they can be followed from the input to the result.
  const input = { name: FILES.input, data: work.binary ?? work.text, preserveNumericIds: true, ownVersion: true };
  const isCompiled = kindOf(work) === "llvm-text";
  const module = isCompiled ? { name: "compiled module", data: spirel.compile(input, { targetEnv, onStage }) } : input;
  const options = { targetEnv, rules: rulesOf(work), timeReport: true, onStage };
  const report = spirel.optimizeWithReport(module, work.flags, options);
  return { before: spirel.assemble(module, { targetEnv }), report };
}
