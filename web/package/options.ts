// What the functions take. An option has the name of the command's flag, in camel case.

/** The contents of a file. A string is encoded as UTF-8. */
export type Data = string | ArrayBufferView | ArrayBufferLike;

/** Contents, with the name that diagnostics call them. */
export interface NamedData {
  name: string;
  data: Data;
  /** For assembly text: makes `%7` id 7. */
  preserveNumericIds?: boolean;
  /** For assembly text: lets its `; Version:` comment win over `targetEnv`. */
  ownVersion?: boolean;
}

/** A file. A module may be a binary in either byte order, a hex stream, or assembly text. */
export type Input = Data | NamedData;

export type OneOrMany<T> = T | readonly T[];

/** Those of `spirel opt`: a list, or a string in which white space parts them and double quotes protect it. */
export type Flags = string | readonly string[];

export interface TargetOptions {
  /** What will consume the module, such as `vulkan1.3`, `opencl2.2` or `spv1.5`. `targetEnvs()` lists all. */
  targetEnv?: string;
}

export interface AssembleOptions extends TargetOptions {
  /** Makes `%7` id 7. Named ids fill the gaps. */
  preserveNumericIds?: boolean;
}

export interface DisassembleOptions {
  /** Shows every id as its number. */
  rawId?: boolean;
  /** Leaves out the comments that show the header. */
  noHeader?: boolean;
  /** Does not align the opcodes. */
  noIndent?: boolean;
  /** Indents blocks by their nesting. */
  nestedIndent?: boolean;
  /** Shows blocks in the order of structured control flow. */
  reorderBlocks?: boolean;
  /** Notes each instruction's offset in bytes. */
  offsets?: boolean;
  /** Heads the sections, and notes each definition's decorations. */
  comment?: boolean;
  /** Shows an instruction that is newer than the grammar as `OpUnknown`, instead of failing. */
  handleUnknownOpcodes?: boolean;
}

/** What the validator lets pass. `spirel val --help` explains each. */
export interface Relaxations {
  beforeHlslLegalization?: boolean;
  relaxLogicalPointer?: boolean;
  relaxStructStore?: boolean;
  relaxBlockLayout?: boolean;
  uniformBufferStandardLayout?: boolean;
  scalarBlockLayout?: boolean;
  workgroupScalarBlockLayout?: boolean;
  skipBlockLayout?: boolean;
  allowLocalsizeid?: boolean;
  allowOffsetTextureOperand?: boolean;
  allowVulkan32BitBitwise?: boolean;
  maxIdBound?: number;
}

/** The validator's other settings. */
export interface Limits {
  /** How many bytes these take in a descriptor heap, as `SIZE:ALIGN`. */
  bufferDescriptorLayout?: string;
  imageDescriptorLayout?: string;
  samplerDescriptorLayout?: string;
  tensorDescriptorLayout?: string;
  maxStructMembers?: number;
  maxStructDepth?: number;
  maxLocalVariables?: number;
  maxGlobalVariables?: number;
  maxSwitchBranches?: number;
  maxFunctionArgs?: number;
  maxControlFlowNestingDepth?: number;
  maxAccessChainIndexes?: number;
}

export interface ValidateOptions extends TargetOptions, Relaxations, Limits {
  /** Also refuses what breaks the specifications although spirv-val accepts it. */
  strict?: boolean;
  /** Stops after this many errors. */
  maxErrors?: number;
}

/** A stage that has just changed the module. */
export interface Stage {
  /** Its name, which is `load` for the input. */
  name: string;
  /** The function that it worked on, unless that was the whole module. */
  function?: string;
  /** How many instructions the module's functions then have, as the report counts them. */
  instructions: number;
  /** The module as the stage left it, which need not be valid. */
  text: string;
}

export interface FileOptions {
  /** The files that flags or a job name, by those names. No other file can be read. */
  files?: Readonly<Record<string, Data>>;
}

/** The options of the optimiser that stand for flags. A flag wins over its option. */
export interface FlagOptions extends TargetOptions, Relaxations, Preferences, FileOptions {
  /** Keeps unused variables that have a descriptor set or binding. */
  preserveBindings?: boolean;
  /** Keeps every entry point's list of variables as it is. */
  preserveInterface?: boolean;
  /** Keeps unused specialisation constants. */
  preserveSpecConstants?: boolean;
  /** Changes no bit of any floating-point result. */
  strictFloat?: boolean;
  /** Reassociates and cancels floats, at a cost in accuracy and range. */
  fastMath?: boolean;
  /** Validates neither the input nor the result. */
  skipValidation?: boolean;
  /** Runs the input and the result on generated inputs, and fails if they differ or cannot be tested. Not in `spirel/opt`. */
  verify?: boolean | "if-possible";
  /** Fills in the report's `timings`. */
  timeReport?: boolean;
}

export interface OptimizeOptions extends FlagOptions {
  /** Files of rewrite rules to apply too. */
  rules?: OneOrMany<Input>;
  /** Is shown the input, and the module after each stage that changed it. */
  onStage?: (stage: Stage) => void;
}

export interface LinkOptions extends TargetOptions, Relaxations, Limits {
  /** Keeps the exports. */
  createLibrary?: boolean;
  /** Keeps the imports that nothing defines. */
  allowPartialLinkage?: boolean;
  /** Casts the pointers of a call whose import and definition disagree on what they point to. */
  allowPointerMismatch?: boolean;
  /** Takes inputs of different versions, and writes the highest. */
  useHighestVersion?: boolean;
  /** Validates neither the inputs nor the result. */
  skipValidation?: boolean;
}

export interface Preferences {
  /** The extensions that may be used, or `all`, or `none`. */
  allowExtension?: OneOrMany<string>;
  /** Capabilities to choose only where there is no alternative. */
  avoidCapability?: OneOrMany<string>;
}

export interface CompileOptions extends TargetOptions, Preferences {
  /** Optimises the result. */
  level?: "-O" | "-Os";
  /** With a `level`, reassociates and cancels the floats that the IR marks `fast`. */
  fastMath?: boolean;
  /** The version to write, such as `1.4`. */
  spirvVersion?: string;
  /** Compiles for this triple, such as `spirv64`, whatever target the input was made for. */
  triple?: string;
  /** Functions to make kernels, whatever their calling convention. */
  kernel?: OneOrMany<string>;
  /** In linking several inputs, keeps the exports. */
  createLibrary?: boolean;
  /** In linking several inputs, keeps the imports that nothing defines. */
  allowPartialLinkage?: boolean;
  /** Is shown the module after each step. */
  onStage?: (stage: Stage) => void;
}

export interface ReflectOptions {
  /** Takes only the entry points of these names. */
  entry?: OneOrMany<string>;
}

export interface ReflectTextOptions extends ReflectOptions {
  /** Tables for people, or the blocks as structs. */
  emit: "text" | "c" | "rust";
  /** Starts the name of each struct and constant. */
  prefix?: string;
}

export interface NeedsOptions extends TargetOptions, Preferences {
  /** A Vulkan Profiles JSON file to check against. Further files supply the profiles that the first includes. */
  profile?: OneOrMany<Input>;
  /** Which of the file's profiles to take, if it has several. */
  profileName?: string;
  /** Counts descriptors against the profile's limits for layouts with `UPDATE_AFTER_BIND_POOL`. */
  updateAfterBind?: boolean;
}

export interface ExecutionOptions extends FileOptions {
  /** The name of the entry point. */
  entry?: string;
  /** Specialisation constants, by name or id. */
  constants?: Readonly<Record<string, number | bigint | boolean | string>>;
  /** How many invocations a subgroup has: a power of two up to 64. */
  subgroupSize?: number;
  /** Decides the inputs that are generated. */
  seed?: number | bigint;
  skipValidation?: boolean;
}

/** The bytes of buffers and other inputs as a device would hold them, by their names in a job file. */
export type Inputs = Readonly<Record<string, ArrayBufferView | ArrayBufferLike>>;

export interface RunOptions extends ExecutionOptions {
  /** A job file, which gives inputs and may expect results. */
  job?: Input;
  /** The number of workgroups or vertices, or the frame's size, in up to three dimensions. */
  size?: OneOrMany<number>;
  /** Stops after this many instructions of all invocations together. */
  maxSteps?: number;
  /** Refuses a job whose variables and values need more bytes than this. */
  maxMemory?: number;
}

export interface EquivOptions extends ExecutionOptions {
  /** Floats must have the same bits, except that all NaNs are equal. */
  exact?: boolean;
  /** The second module may lose accuracy and range. */
  fastMath?: boolean;
  /** The flags that made the variant. They decide how floats are compared, and the original gets the constants that they freeze. */
  optimizedWith?: Flags;
  /** Tries this many times as many jobs and steps. */
  effort?: number;
  /** Job files to run too. The inputs that they leave out are generated. */
  job?: OneOrMany<Input>;
}

export interface DiffOptions {
  noHeader?: boolean;
  noIndent?: boolean;
  /** Calls ids by the names that the disassembly of the first module has. */
  friendlyNames?: boolean;
}

export interface CfgOptions {
  /** Input for Graphviz, which is the default, or a picture. */
  emit?: "dot" | "svg";
}
