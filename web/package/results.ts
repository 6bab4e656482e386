// What the functions give. Reflection and needs are the objects of the command's `--json`, and keep its spelling.

import type { Diagnostic } from "./errors.js";

/** Bytes that own their buffer, such as the contents of a `.spv` file. */
export type Bytes = Uint8Array<ArrayBuffer>;

export interface OptimizeReport {
  binary: Bytes;
  /** What the user should be told. */
  warnings: string[];
  /** What was not optimised and why, and how far the result was verified. */
  remarks: string[];
  /** What `--analyze-live-input` found. */
  liveInputs?: string;
  /** The instructions in the input's functions. */
  instructionsBefore: number;
  instructionsAfter: number;
  bytesBefore: number;
  bytesAfter: number;
  /** Each kind of change, in words, with how often it was made. */
  changes: [change: string, count: number][];
  /** How often each of your own rules fired. */
  ruleFirings: [rule: string, count: number][];
  /** With `timeReport`, how long each stage took. */
  timings: [stage: string, milliseconds: number][];
}

/** The settings among the optimiser's flags that later work on its result must know. */
export interface Settings {
  targetEnv?: string;
  strictFloat: boolean;
  fastMath: boolean;
  skipValidation: boolean;
}

/** What a file holds. What is none of the others counts as `spirv-text`. */
export type InputKind = "spirv-binary" | "spirv-text" | "llvm-bitcode" | "llvm-text";

export interface Pass {
  /** As it is typed, with its dashes. */
  flag: string;
  family: string;
  help: string;
  /** The name of what may follow `=`. */
  argument?: string;
  needsArgument: boolean;
  /** What the pass changes on purpose in the module's behaviour. */
  changes?: string;
}

export interface RuleReport {
  /** There is no solver here, so only a rule with few input bits is proved, and the others are tested. */
  rules: { name: string; verdict: "proved" | "tested" | "refuted" | "unchecked"; text: string }[];
  /** Of rules that are shadowed, or loop. */
  warnings: Diagnostic[];
}

export interface RunResult {
  /** The bytes of each output, and of each buffer and image that could be written, by its name or else its key. */
  outputs: Record<string, Bytes>;
  /** What each call of `printf` or `DebugPrintf` printed. */
  printed: string[];
  /** The results as `spirel run` prints them. */
  text: string;
}

export interface Drawing {
  /** The frame, as a PNG file. */
  png: Bytes;
  /** A job file with all the inputs, with which another module can be drawn alike. */
  job: string;
  /** Undefined results, and expectations of the job that were not met. */
  problems: Diagnostic[];
}

export interface Verdict {
  /** Whether no difference was found. That is testing, and no proof. */
  same: boolean;
  /** As `spirel equiv` prints it. */
  text: string;
  /** How they differ. */
  difference?: string;
  /** A job file on which they do. */
  job?: string;
}

export interface Typed {
  name?: string;
  type_name: string;
  /** Its position in the reflection's `types`. */
  type_id: number;
}

export interface Member extends Typed {
  offset: number;
  size: number;
  array_stride?: number;
  matrix_stride?: number;
  row_major?: boolean;
}

export interface LayoutBinding {
  set: number;
  binding: number;
  /** A `VkDescriptorType`. */
  type: string;
  /** 0 for an unbounded array. */
  count: number;
  /** Each a `VkShaderStageFlagBits`. */
  stages: string[];
}

export interface Binding extends LayoutBinding, Typed {
  used: boolean;
  read: boolean;
  written: boolean;
  input_attachment_index?: number;
  size?: number;
  members?: Member[];
}

export interface Block extends Typed {
  offset: number;
  size: number;
  bank?: number;
  stages: string[];
  used: boolean;
  members?: Member[];
}

export interface Variable extends Typed {
  storage_class: string;
  size?: number;
}

export interface InterfaceVariable extends Typed {
  built_in?: string;
  location?: number;
  locations: number;
  component: number;
  index: number;
  /** A vertex input's `VkFormat`. */
  format?: string;
  interpolation: string;
  sampling: string;
  arrayed: boolean;
  patch: boolean;
  per_primitive: boolean;
  invariant: boolean;
  relaxed_precision: boolean;
  stream: number;
  transform_feedback?: { buffer: number; stride: number; offset: number; size: number };
  used: boolean;
  members?: InterfaceVariable[];
}

export interface SpecConstant {
  id: number;
  name?: string;
  type_name: string;
  size: number;
  /** An integer beyond 2^53 is a `bigint`. */
  default?: number | bigint | boolean;
  default_bits: number | bigint;
  stages: string[];
}

export interface EntryPoint {
  name: string;
  stage: string;
  execution_model: string;
  inputs: InterfaceVariable[];
  outputs: InterfaceVariable[];
  built_in_inputs: InterfaceVariable[];
  built_in_outputs: InterfaceVariable[];
  /** Positions in the reflection's `bindings`. */
  bindings: number[];
  push_constants: number[];
  workgroup_size?: [number, number, number];
  workgroup_size_ids?: [number | null, number | null, number | null];
  shared_memory?: number;
  memory: Variable[];
}

/** The manual's page on reflection explains each field. */
export interface Reflection {
  format: 1;
  entry_points: EntryPoint[];
  bindings: Binding[];
  layout: LayoutBinding[];
  push_constants: Block[];
  shader_records: Block[];
  other_resources: Variable[];
  inputs: InterfaceVariable[];
  outputs: InterfaceVariable[];
  specialization_constants: SpecConstant[];
  kernel_inputs?: { kind: string; kernel?: string; name?: string; [field: string]: unknown }[];
  types: { kind: string; type_name: string; type_id: number; [field: string]: unknown }[];
}

/** Something that is needed, and the instruction that needs it. */
export interface Need {
  name: string;
  reason: string;
  instruction?: string;
  word?: number;
}

export interface DeviceNeed extends Need {
  structure?: string;
  value?: number | string;
  modules: string[];
}

export interface DeviceNeeds {
  version: string;
  features: DeviceNeed[];
  properties: DeviceNeed[];
  limits: DeviceNeed[];
  device_extensions: DeviceNeed[];
  instance_extensions: DeviceNeed[];
  unsupported: DeviceNeed[];
}

export interface ModuleNeeds {
  module: string;
  spirv: { declared: string; min: Need; max: Need };
  capabilities: Need[];
  implied: Need[];
  extensions: Need[];
  unneeded: Need[];
  missing: Need[];
  /** Null for a module that is not for Vulkan. */
  vulkan: DeviceNeeds | null;
  /** The needs that the target or the profile does not meet. */
  violations: { code: string; message: string; word: number | null }[];
}

/** The manual's page on what a module needs explains each field. */
export interface Needs {
  format: 1;
  modules: ModuleNeeds[];
  union: {
    capabilities: Record<string, string[]>;
    extensions: Record<string, string[]>;
    vulkan: DeviceNeeds | null;
  };
}
