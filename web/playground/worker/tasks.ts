// All that the page asks of Spirel. Each task takes the work and an argument of its own.

import * as spirel from "../../package/index.js";
import { MAX_TEXT, MAX_TEXT_IN_WORDS, sameBytes, type Work } from "../work.js";
import { type Built, build, kindOf, settingsOf } from "./build.js";
import { type Difference, difference } from "./difference.js";
import { FILES } from "./protocol.js";

export type Side = "before" | "after";

export type StageSummary = Omit<spirel.Stage, "text">;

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

/** The optimiser has validated both sides, under the relaxations that the flags allow. */
function execution(work: Work): spirel.ExecutionOptions {
  return { skipValidation: !settingsOf(work).skipValidation };
}

const drawnBefore = remembering(["text", "target", "job", "size"], (work) =>
  spirel.draw(
    { name: "before", data: side(work, "before") },
    {},
    { ...execution(work), job: jobOf(work), seed: 0, size: [work.size, work.size] },
  ),
);

export const tasks = {
  catalogue: () => ({ passes: spirel.passes(), targets: spirel.targetEnvs() }),

  /** Makes text of a file. Bitcode has none that could be shown, so it is compiled at once. */
  read(_: Work, { target, ...file }: { name: string; data: spirel.Bytes; target: string }) {
    const kind = spirel.inputKind(file);
    const [isBitcode, isModule] = [kind === "llvm-bitcode", kind === "spirv-binary" || /\.spv$/i.test(file.name)];
    const binary = isBitcode
      ? spirel.compile(file, { targetEnv: target || undefined })
      : isModule
        ? spirel.assemble(file)
        : undefined;
    const text = binary ? spirel.disassemble(binary, { handleUnknownOpcodes: true }) : spirel.readText(file);
    if (text.length > MAX_TEXT) throw new Error(`its text is longer than ${MAX_TEXT_IN_WORDS}`);
    return { text, binary, isBitcode };
  },

  kind: kindOf,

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
      stages.push(stage);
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
    const [module, targetEnv] = [{ name: which, data: side(work, which) }, settingsOf(work).targetEnv];
    return { needs: spirel.needs(module, { targetEnv }), text: spirel.needs(module, { targetEnv, emit: "text" }) };
  },

  isFragmentShader: (work: Work) => spirel.isFragmentShader(side(work, "before")),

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

  equiv(work: Work) {
    const named = (name: Side): spirel.Input => ({ name, data: side(work, name) });
    const options = { ...execution(work), optimizedWith: work.flags, job: jobOf(work) };
    return spirel.equiv(named("before"), named("after"), options);
  },

  checkRules: (work: Work) => spirel.checkRules({ name: FILES.rules, data: work.rules }),

  /** What the rules add to the other passes. */
  ruleEffect: (work: Work) => compare(build({ ...work, rules: "" }).report.binary, side(work, "after"), false),
} satisfies Record<string, (work: Work, argument: never) => unknown>;

export type Tasks = typeof tasks;
