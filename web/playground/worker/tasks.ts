// All that the page asks of Spirel. Each task takes the work and an argument of its own.

import * as spirel from "../../package/index.js";
import { MAX_TEXT, MAX_TEXT_IN_WORDS, sameBytes, type Work } from "../work.js";
import { type Built, build, rulesOf, targetOf } from "./build.js";
import { type Difference, difference } from "./difference.js";
import { FILES } from "./protocol.js";

export type Side = "before" | "after";

export interface StageSummary {
  name: string;
  function?: string;
  instructions: number;
}

/** Makes `compute` remember its last result, for the tasks that follow on the same work. */
function remembering<T>(fields: (keyof Work)[], compute: (work: Work) => T): (work: Work) => T {
  let last: { work: Work; result: T } | undefined;
  return (work) => {
    const isSame = (old: Work): boolean =>
      fields.every((field) => old[field] === work[field]) && sameBytes(old.binary, work.binary);
    if (!last || !isSame(last.work)) last = { work, result: compute(work) };
    return last.result;
  };
}

let isWarm = false;

const built = remembering(["text", "flags", "target", "rules"], (work): Built => {
  // A browser compiles each function at its first call, which would swamp the time of a small module.
  if (!isWarm && work.text.length < 100_000) build(work);
  isWarm = true;
  return build(work);
});

function side(work: Work, which: Side): spirel.Bytes {
  return which === "before" ? built(work).before : built(work).report.binary;
}

function shown(text: string): string {
  if (text.length <= MAX_TEXT) return text;
  return `${text.slice(0, MAX_TEXT)}\n; The rest is not shown, as the text is longer than ${MAX_TEXT_IN_WORDS}.`;
}

function compare(before: spirel.Bytes, after: spirel.Bytes, isWhole: boolean): Difference {
  const found = difference(before, after, isWhole);
  return { ...found, text: shown(found.text) };
}

function jobOf(work: Work): spirel.Input | undefined {
  return work.job.trim() ? { name: FILES.job, data: work.job } : undefined;
}

function has(work: Work, flag: string): boolean {
  return work.flags.split(/[\s"]+/).some((it) => it.split("=")[0] === flag && !it.endsWith("=false"));
}

/** The optimiser has validated both sides, under the relaxations that the flags allow. */
function execution(work: Work): spirel.ExecutionOptions {
  return { skipValidation: !has(work, "--skip-validation") };
}

/** After these passes, the result does what the input does only for the values that they give its constants. */
const FREEZING = ["--specialize", "--freeze-spec-const"];

/** The verdict of `opt --verify`, which knows those values. */
function verified(work: Work): spirel.Verdict {
  try {
    const before = { name: "before", data: side(work, "before") };
    const options = { targetEnv: targetOf(work), rules: rulesOf(work), verify: true };
    const agreement = spirel.optimizeWithReport(before, work.flags, options).remarks.at(-1) ?? "";
    const how = "The input was tested with the constants that the passes fix, and without your job.";
    return { same: true, text: `${agreement}\n${how}` };
  } catch (error) {
    if (!(error instanceof spirel.SpirelError) || error.diagnostics[0]?.code !== "changed-behaviour") throw error;
    return { same: false, text: error.message };
  }
}

const drawnBefore = remembering(["text", "target", "job", "size"], (work) =>
  spirel.draw(
    { name: "before", data: side(work, "before") },
    {},
    { ...execution(work), job: jobOf(work), seed: 0, size: [work.size, work.size] },
  ),
);

/** As the statistics count them, without debug lines. */
function instructionsInFunctions(text: string): number {
  const start = text.search(/^ *%\S+ = OpFunction /m);
  return start < 0 ? 0 : (text.slice(start).match(/^ *(%\S+ = )?Op(?!(No)?Line\b|FunctionEnd)[A-Z]/gm)?.length ?? 0);
}

function startsWith(bytes: Uint8Array, ...magics: number[]): boolean {
  return bytes.length >= 4 && magics.includes(new DataView(bytes.buffer, bytes.byteOffset).getUint32(0));
}

export const tasks = {
  catalogue: () => ({ passes: spirel.passes(), targets: spirel.targetEnvs() }),

  /** Makes text of a file. Bitcode has none that could be shown, so it is compiled at once. */
  read(_: Work, { target, ...file }: { name: string; data: spirel.Bytes; target: string }) {
    const isBitcode = startsWith(file.data, 0x4243c0de, 0xdec0170b);
    const isModule = startsWith(file.data, 0x03022307, 0x07230203) || /\.spv$/i.test(file.name);
    const binary = isBitcode
      ? spirel.compile(file, { targetEnv: target || undefined })
      : isModule
        ? spirel.assemble(file)
        : undefined;
    const text = binary ? spirel.disassemble(binary, { handleUnknownOpcodes: true }) : spirel.readText(file);
    if (text.length > MAX_TEXT) throw new Error(`its text is longer than ${MAX_TEXT_IN_WORDS}`);
    return { text, binary, isBitcode };
  },

  optimize: (work: Work) => built(work).report,

  text: (work: Work) => shown(spirel.disassemble(side(work, "after"), { handleUnknownOpcodes: true })),

  difference: (work: Work, isWhole: boolean) => compare(side(work, "before"), side(work, "after"), isWhole),

  /** Lists the stages, and shows one. The texts of all would not fit in memory, so each choice runs them again. */
  stages(work: Work, { chosen, isWhole }: { chosen: number; isWhole: boolean }) {
    const stages: StageSummary[] = [];
    let texts: string[] = [];
    let last = "";
    build(work, ({ text, ...stage }) => {
      if (text === last) return;
      last = text;
      if (stages.length <= chosen) texts = [...texts.slice(-1), text];
      stages.push({ ...stage, instructions: instructionsInFunctions(text) });
    });
    const [text = "", previous] = texts.reverse();
    const whole = { stages, text: shown(text), difference: undefined };
    if (previous === undefined) return whole;
    try {
      const assemble = (stage: string): spirel.Bytes => spirel.assemble(stage, { preserveNumericIds: true });
      return { stages, text: "", difference: compare(assemble(previous), assemble(text), isWhole) };
    } catch {
      // A stage may leave a module that cannot be assembled, which a later one mends.
      return whole;
    }
  },

  graph: (work: Work, which: Side) => spirel.cfg(side(work, which), { emit: "svg" }),

  reflection(work: Work, which: Side) {
    const module = side(work, which);
    const [text, c, rust] = (["text", "c", "rust"] as const).map((emit) => spirel.reflect(module, { emit }));
    return { reflection: spirel.reflect(module), text, c, rust };
  },

  needs(work: Work, which: Side) {
    const [module, targetEnv] = [{ name: which, data: side(work, which) }, targetOf(work)];
    return { needs: spirel.needs(module, { targetEnv }), text: spirel.needs(module, { targetEnv, emit: "text" }) };
  },

  isFragmentShader: (work: Work) => /^ *OpEntryPoint Fragment /m.test(spirel.disassemble(side(work, "before"))),

  /** The result gets the very inputs that were generated for the original. */
  draw(work: Work, which: Side) {
    const original = drawnBefore(work);
    if (which === "before") return original;
    return spirel.draw(
      { name: which, data: side(work, which) },
      {},
      { ...execution(work), job: original.job, seed: 0 },
    );
  },

  /** Floats are compared as `opt --verify` compares them. */
  equiv(work: Work): spirel.Verdict {
    const onPurpose = spirel.passes().filter((pass) => pass.changes && has(work, pass.flag));
    if (onPurpose.length === 0 && FREEZING.some((flag) => has(work, flag))) return verified(work);
    const [before, after] = [side(work, "before"), side(work, "after")];
    const floats = { exact: has(work, "--strict-float"), fastMath: has(work, "--fast-math") };
    const options = { ...floats, ...execution(work), job: jobOf(work) };
    const verdict = spirel.equiv({ name: "before", data: before }, { name: "after", data: after }, options);
    const notes = verdict.same ? [] : onPurpose.map((pass) => `\`${pass.flag}\` changes ${pass.changes} on purpose.`);
    return { ...verdict, text: [verdict.text.trim(), ...notes].join("\n") };
  },

  checkRules: (work: Work) => spirel.checkRules({ name: FILES.rules, data: work.rules }),

  /** What the rules add to the other passes. */
  ruleEffect: (work: Work) => compare(build({ ...work, rules: "" }).report.binary, side(work, "after"), false),
} satisfies Record<string, (work: Work, argument: never) => unknown>;

export type Tasks = typeof tasks;
