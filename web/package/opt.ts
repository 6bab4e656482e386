// The entry `spirel/opt`: text, the validator and the optimiser, which have a smaller WebAssembly of their own.

import * as wasm from "../generated/full/spirel.js";
import { commandOf, fileOf, filesOf, given, MODULE, namedFiles, spelled } from "./arguments.js";
import { call, callBack, invoke } from "./instance.js";
import type {
  AssembleOptions,
  DisassembleOptions,
  FlagOptions,
  Flags,
  Input,
  OptimizeOptions,
  ValidateOptions,
} from "./options.js";
import type { Bytes, OptimizeReport, Pass, Settings } from "./results.js";

export { type Diagnostic, SpirelError } from "./errors.js";
export { init, type WasmSource } from "./instance.js";
export type * from "./options.js";
export type * from "./results.js";

/** Turns text into a binary, which need not be valid. */
export function assemble(text: Input, options: AssembleOptions = {}): Bytes {
  return invoke(wasm.assemble, { ...options, module: fileOf(text, MODULE) });
}

/** Turns a module, which need not be valid, into text. */
export function disassemble(module: Input, options: DisassembleOptions = {}): string {
  return invoke(wasm.disassemble, { ...options, module: fileOf(module, MODULE) });
}

/** Throws if the module is invalid, with every independent problem. */
export function validate(module: Input, { targetEnv, strict, maxErrors, ...rules }: ValidateOptions = {}): void {
  invoke(wasm.validate, { module: fileOf(module, MODULE), targetEnv, strict, maxErrors, rules: spelled(rules, "_") });
}

/**
 * Runs passes, and gives the binary. Warnings go to the console.
 *
 * ```js
 * const small = optimize(binary, "-Os --strip-debug", { targetEnv: "vulkan1.2" });
 * ```
 */
export function optimize(module: Input, flags: Flags, options?: OptimizeOptions): Bytes {
  const { binary, warnings } = optimizeWithReport(module, flags, options);
  for (const warning of warnings) console.warn(`spirel: ${warning}`);
  return binary;
}

/** The same as {@link optimize}, but it also gives the warnings, statistics and timings. */
export function optimizeWithReport(
  module: Input,
  flags: Flags,
  { rules = [], files, onStage, ...settings }: OptimizeOptions = {},
): OptimizeReport {
  const fields = given({
    module: fileOf(module, MODULE),
    command: commandOf(flags, settings),
    rules: filesOf(rules, "<rules>"),
    files: namedFiles(files),
  });
  return callBack(onStage, (show) => wasm.optimize(fields, show));
}

/** What {@link optimize} would make of these flags and options, without running it. */
export function readFlags(flags: Flags, { files, ...settings }: FlagOptions = {}): Settings {
  return invoke(wasm.readFlags, { command: commandOf(flags, settings), files: namedFiles(files) });
}

/** Decodes a text file as the other functions do: UTF-8, or UTF-16 with a byte-order mark, with any line ends. */
export function readText(file: Input): string {
  return invoke(wasm.readText, { file: fileOf(file, "<text>") });
}

/** Every pass of the optimiser. */
export function passes(): Pass[] {
  return call(wasm.passes);
}

/** The name of every target environment. */
export function targetEnvs(): string[] {
  return call(wasm.targetEnvs);
}
