// From the work to a module before and after the passes.

import * as spirel from "../../package/index.js";
import { isLlvm, type Work } from "../work.js";
import { FILES } from "./protocol.js";

export interface Built {
  before: spirel.Bytes;
  report: spirel.OptimizeReport;
}

export function rulesOf(work: Work): spirel.Input | undefined {
  return work.rules.trim() ? { name: FILES.rules, data: work.rules } : undefined;
}

/** A target among the flags wins over the one that is chosen. */
export function targetOf(work: Work): string | undefined {
  return /(?:^|\s)--target-env[=\s]+([\w.]+)/.exec(work.flags)?.[1] ?? (work.target || undefined);
}

export function build(work: Work, onStage?: (stage: spirel.Stage) => void): Built {
  const targetEnv = targetOf(work);
  // A disassembly stays the module that it was, whatever the target: a newer version has other rules.
  const ownVersion = /^; Version: \d/m.test(work.text);
  // Numbered ids keep their numbers, so that they can be followed from the input to the result.
  const input = { name: FILES.input, data: work.binary ?? work.text, preserveNumericIds: true, ownVersion };
  const isCompiled = !work.binary && isLlvm(work.text);
  const module = isCompiled ? { name: "compiled module", data: spirel.compile(input, { targetEnv, onStage }) } : input;
  const options = { targetEnv, rules: rulesOf(work), timeReport: true, onStage };
  const report = spirel.optimizeWithReport(module, work.flags, options);
  return { before: spirel.assemble(module, { targetEnv }), report };
}
