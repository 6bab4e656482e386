// The npm package. Each function is synchronous, does what the command of its name does, and throws a `SpirelError`.

import * as wasm from "../generated/full/spirel.js";
import {
  commandOf,
  fileOf,
  filesOf,
  given,
  listOf,
  MODULE,
  namedFiles,
  optionalFile,
  preferences,
  spelled,
} from "./arguments.js";
import { callBack, invoke } from "./instance.js";
import type {
  CfgOptions,
  CompileOptions,
  DiffOptions,
  EquivOptions,
  ExecutionOptions,
  Input,
  Inputs,
  LinkOptions,
  NeedsOptions,
  OneOrMany,
  ReflectOptions,
  ReflectTextOptions,
  RunOptions,
} from "./options.js";
import type { Bytes, Drawing, InputKind, Needs, Reflection, RuleReport, RunResult, Verdict } from "./results.js";

export * from "./opt.js";

/** `JSON.parse` would round an integer beyond 2^53, such as a 64-bit constant's default, so that becomes a `bigint`. */
function parseReport<T>(json: string): T {
  const marked = json.replace(/^( *"\w+": )(-?\d{16,})(,?)$/gm, (line, key, digits, comma) =>
    Number.isSafeInteger(Number(digits)) ? line : `${key}{ "big integer": "${digits}" }${comma}`,
  );
  return JSON.parse(marked, (_, value) => (value?.["big integer"] ? BigInt(value["big integer"]) : value));
}

/** Tells SPIR-V from LLVM IR, and a binary from text, by the start of a file. */
export function inputKind(file: Input): InputKind {
  return invoke(wasm.inputKind, { file: fileOf(file, "<file>") });
}

/** Whether a module has an entry point that {@link draw} takes. */
export function isFragmentShader(module: Input): boolean {
  return invoke(wasm.isFragmentShader, { file: fileOf(module, MODULE) });
}

/** Links modules into one. */
export function link(modules: readonly Input[], options: LinkOptions = {}): Bytes {
  const {
    targetEnv,
    createLibrary,
    allowPartialLinkage,
    allowPointerMismatch,
    useHighestVersion,
    skipValidation,
    ...rules
  } = options;
  return invoke(wasm.link, {
    modules: filesOf(modules, MODULE),
    targetEnv,
    createLibrary,
    allowPartialLinkage,
    allowPointerMismatch,
    useHighestVersion,
    skipValidation,
    rules: spelled(rules, "_"),
  });
}

/** Compiles LLVM IR, as text or bitcode, into OpenCL kernels or Vulkan compute shaders. Several inputs are linked. */
export function compile(ir: OneOrMany<Input>, { onStage, ...options }: CompileOptions = {}): Bytes {
  const fields = given({
    ...options,
    ...preferences(options),
    kernel: listOf(options.kernel),
    modules: filesOf(ir, MODULE),
  });
  return callBack(onStage, (show) => wasm.compile(fields, show));
}

/** Gives the bindings, blocks and interfaces of a shader, or of the stages of a pipeline, merged. */
export function reflect(modules: OneOrMany<Input>, options: ReflectTextOptions): string;
export function reflect(modules: OneOrMany<Input>, options?: ReflectOptions): Reflection;
export function reflect(modules: OneOrMany<Input>, options: Partial<ReflectTextOptions> = {}): Reflection | string {
  const text: string = invoke(wasm.reflect, {
    ...options,
    entry: listOf(options.entry),
    modules: filesOf(modules, MODULE),
  });
  return options.emit ? text : parseReport(text);
}

/** Finds the capabilities, extensions, Vulkan features and limits that modules need. Unmet needs are part of the result. */
export function needs(modules: OneOrMany<Input>, options: NeedsOptions & { emit: "text" }): string;
export function needs(modules: OneOrMany<Input>, options?: NeedsOptions): Needs;
export function needs(
  modules: OneOrMany<Input>,
  { profile = [], ...options }: NeedsOptions & { emit?: "text" } = {},
): Needs | string {
  const files = { modules: filesOf(modules, MODULE), profile: filesOf(profile, "<profile>") };
  const text: string = invoke(wasm.needs, { ...options, ...preferences(options), ...files });
  return options.emit ? text : parseReport(text);
}

function execution({
  entry,
  constants = {},
  subgroupSize,
  skipValidation,
  files,
  ...others
}: ExecutionOptions): object {
  const values = Object.entries(constants).map(([name, value]) => [name, String(value)]);
  const shared = { entry, constants: values, subgroupSize, skipValidation, files: namedFiles(files) };
  return { ...others, execution: given(shared) };
}

function dispatch(module: Input, inputs: Inputs, { job, size, ...options }: RunOptions): object {
  return {
    ...execution(options),
    module: fileOf(module, MODULE),
    job: optionalFile(job, "<job>"),
    inputs: namedFiles(inputs),
    size: listOf(size),
  };
}

/**
 * Runs a shader or a kernel in the interpreter. Undefined behaviour and each unmet expectation of the job are errors.
 *
 * ```js
 * const { outputs } = run(shader, { data: new Float32Array([1, 2]) }, { size: 2 });
 * const data = new Float32Array(outputs.data.buffer);
 * ```
 */
export function run(module: Input, inputs: Inputs = {}, options: RunOptions = {}): RunResult {
  const { outputs, ...others } = invoke(wasm.run, dispatch(module, inputs, options));
  return { outputs: Object.fromEntries(outputs), ...others };
}

/** Runs a fragment shader over a whole frame, by default of 256 by 256. Each `vec2` input runs from 0 to 1 across it. */
export function draw(module: Input, inputs: Inputs = {}, options: RunOptions = {}): Drawing {
  return invoke(wasm.draw, dispatch(module, inputs, options));
}

/** Tests whether `variant` does what `original` does, on generated inputs. It throws if it cannot tell. */
export function equiv(
  original: Input,
  variant: Input,
  { job = [], optimizedWith, ...options }: EquivOptions = {},
): Verdict {
  const modules = { original: fileOf(original, "<original>"), variant: fileOf(variant, "<variant>") };
  const command = optimizedWith === undefined ? undefined : commandOf(optimizedWith);
  return invoke(wasm.equiv, { ...execution(options), ...modules, optimizedWith: command, jobs: filesOf(job, "<job>") });
}

/** The text of `before`, with `-` before each line that `after` lacks, and `+` before each that it adds. */
export function diff(before: Input, after: Input, options: DiffOptions = {}): string {
  return invoke(wasm.diff, { ...options, old: fileOf(before, "<before>"), new: fileOf(after, "<after>") });
}

/** Draws the control-flow graph. */
export function cfg(module: Input, options: CfgOptions = {}): string {
  return invoke(wasm.cfg, { ...options, module: fileOf(module, MODULE) });
}

/** Checks each rule of a file of rewrite rules. */
export function checkRules(rules: Input): RuleReport {
  return invoke(wasm.checkRules, { rules: fileOf(rules, "<rules>") });
}
