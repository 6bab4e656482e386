// The npm package, installed from its tarball into a folder outside the checkout.

import assert from "node:assert/strict";
import { execFileSync, execSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import type * as Spirel from "../package/index.js";
import type * as Opt from "../package/opt.js";
import { PACKAGE, ROOT, WEB } from "../scripts/paths.js";
import { serve } from "../scripts/server.js";
import { launch } from "./browser.js";

const project = mkdtempSync(join(tmpdir(), "spirel-"));
after(() => rmSync(project, { recursive: true }));
const shell = (command: string) => execSync(command, { cwd: project, encoding: "utf8" }).trim();
writeFileSync(join(project, "package.json"), '{ "type": "module" }');
writeFileSync(join(project, "entry.js"), 'export * from "spirel";');
shell(`npm install --offline --no-audit --no-fund ${shell(`npm pack --silent "${PACKAGE}"`)}`);
const spirel: typeof Spirel = await import(pathToFileURL(join(project, "entry.js")).href);

const read = (path: string) => readFileSync(join(ROOT, path), "utf8");
const SCALE = read("crates/spirel/examples/scale.spvasm");
const LIGHTING = read("examples/lighting.spvasm");
const SAXPY = read("examples/saxpy.ll");

function failure(job: () => unknown): Spirel.Diagnostic {
  try {
    job();
  } catch (error) {
    assert.ok(error instanceof spirel.SpirelError && error.diagnostics[0], `${error}`);
    return error.diagnostics[0];
  }
  assert.fail("it did not throw");
}

test("text and binaries convert both ways, from every kind of buffer", () => {
  const binary = spirel.assemble(SCALE);
  const text = spirel.disassemble(binary);
  assert.match(text, /%SCALE = OpSpecConstant %float 6/);
  const padded = Buffer.concat([Buffer.from("x"), binary]).subarray(1);
  const utf16 = Buffer.from(`\ufeff${SCALE.replaceAll("\n", "\r\n")}`, "utf16le");
  for (const input of [binary.buffer, new Uint32Array(binary.buffer), padded, utf16, { name: "a", data: SCALE }]) {
    assert.equal(spirel.disassemble(input), text);
  }
  assert.equal(spirel.readText(utf16), SCALE);
  assert.doesNotMatch(spirel.disassemble(binary, { rawId: true, noHeader: true }), /%SCALE|Version/);
  assert.equal(new Uint32Array(spirel.assemble(SCALE, { targetEnv: "vulkan1.2" }).buffer)[1], 0x10500);
});

test("an error points into its file", () => {
  const data = SCALE.replace("OpFDiv", "OpUDiv");
  const line = data.split("\n").findIndex((text) => text.includes("OpUDiv")) + 1;
  const found = failure(() => spirel.validate({ name: "sky.spvasm", data }));
  assert.deepEqual([found.file, found.line, found.function], ["sky.spvasm", line, "%main"]);
  assert.deepEqual(failure(() => spirel.assemble("OpCapabilty Shader")).span, [0, 11]);
  spirel.validate(SCALE, { targetEnv: "vulkan1.1", strict: true, allowVulkan32BitBitwise: true });
  assert.match(failure(() => spirel.validate(SCALE, { maxIdBound: 9 })).message, /bound/);
});

test("a wrong argument is named, and an undefined option is not given", () => {
  const wrong: [() => unknown, RegExp][] = [
    [() => spirel.disassemble(SCALE, { rawid: true } as object), /rawid/],
    [() => spirel.disassemble(SCALE, { rawId: "yes" } as object), /rawId/],
    [() => spirel.validate(SCALE, { scalarLayout: true } as object), /scalar_layout/],
    [() => spirel.optimize(SCALE, "-O", { fastMaths: true } as object), /fast-maths/],
    [() => spirel.optimize(SCALE, "-O --print-all"), /print-all/],
    [() => spirel.optimize(SCALE, { targetEnv: "vulkan1.2" } as never), /flags/],
    [() => spirel.optimize(undefined as never, "-O"), /must be a string/],
    [() => spirel.run(SCALE, {}, { size: 0 }), /size/],
    [() => spirel.run(SCALE, {}, { subgroupSize: 3 }), /subgroup size is 3/],
    [() => spirel.equiv(SCALE, SCALE, { subgroupSize: 3 }), /subgroup size is 3/],
    [() => spirel.equiv(SCALE, SCALE, { optimizedWith: "-O", exact: true }), /optimizedWith/],
    [() => spirel.run(SCALE, {}, { constants: { SCALE: 1e39 } }), /out of that range/],
    [() => spirel.run(SCALE, { "buffer 1.0": Float32Array.of(1) }, { seed: 0 }), /buffer 1\.0/],
    [() => spirel.run(SCALE, {}, { sed: 1 } as object), /sed/],
    [() => spirel.run(SCALE, {}, { job: 'version = 2\ninputs.data.file = "Cargo.toml"' }), /no such file/],
    [() => spirel.link([]), /nothing to link/],
  ];
  for (const [job, cause] of wrong) {
    assert.match(failure(job).message, cause);
    assert.notEqual(failure(job).code, "internal-error");
  }
  assert.equal(spirel.disassemble(SCALE, { rawId: undefined }), spirel.disassemble(SCALE));
  const trimmed = (options: Spirel.OptimizeOptions) => spirel.optimize(SCALE, "--infer-capabilities", options);
  assert.deepEqual(trimmed({ allowExtension: [], avoidCapability: [] }), trimmed({ allowExtension: "none" }));
});

test("the optimiser takes flags, options, files and rules", () => {
  const report = spirel.optimizeWithReport(LIGHTING, "-O", {
    rules: read("examples/lighting.rules"),
    timeReport: true,
  });
  assert.ok(report.instructionsAfter < report.instructionsBefore && report.bytesAfter === report.binary.length);
  assert.equal(new Map(report.ruleFirings).get("direction"), 1);
  assert.ok(report.timings.some(([, time]) => time > 0));
  const small = spirel.optimize(SCALE, ["--specialize", "SCALE=8", "-Os"], { targetEnv: "vulkan1.1", verify: true });
  assert.deepEqual(spirel.optimize(SCALE, '--specialize "SCALE=8"  -Os --target-env=vulkan1.1'), small);
  const files = { list: "--specialize=SCALE=8 -Os" };
  assert.deepEqual(spirel.optimize(SCALE, ["-Oconfig=list"], { targetEnv: "vulkan1.1", files }), small);
  assert.ok(spirel.passes().some((pass) => pass.flag === "--specialize" && pass.needsArgument));
  const settings = { targetEnv: "vulkan1.1", strictFloat: false, fastMath: true, skipValidation: false };
  const line = '"--target-env" vulkan1.1 --fast-math # --strict-float';
  assert.deepEqual(spirel.readFlags(line, { targetEnv: "vulkan1.3" }), settings);
  assert.ok(spirel.equiv(SCALE, small, { optimizedWith: "--specialize SCALE=8 -Os" }).same);
  assert.ok(spirel.targetEnvs().includes("vulkan1.3"));
});

test("the entry for the optimiser alone gives the same results from a smaller file", async () => {
  writeFileSync(join(project, "opt.js"), 'export * from "spirel/opt";');
  const opt: typeof Opt = await import(pathToFileURL(join(project, "opt.js")).href);
  assert.deepEqual(opt.optimize(LIGHTING, "-O"), spirel.optimize(LIGHTING, "-O"));
  assert.equal(opt.disassemble(opt.assemble(SCALE)), spirel.disassemble(SCALE));
  assert.throws(() => opt.validate(SCALE.replace("OpFDiv", "OpUDiv")), opt.SpirelError);
  assert.throws(() => opt.optimize(SCALE, "-O", { verify: true }), /--verify/);
  const size = (file: string) => statSync(join(project, "node_modules/spirel", file)).size;
  assert.ok(size("opt/spirel.wasm") < 0.7 * size("spirel.wasm"));
});

test("stages are shown, and what the callback throws comes out", () => {
  const stages: Spirel.Stage[] = [];
  const report = spirel.optimizeWithReport(SCALE, "-O", { onStage: (stage) => stages.push(stage) });
  assert.equal(stages[0]?.instructions, report.instructionsBefore);
  assert.equal(stages.at(-1)?.instructions, report.instructionsAfter);
  assert.equal(stages[0]?.name, "load");
  assert.doesNotMatch(stages.at(-1)?.text ?? "", /OpVariable \S+ Function/);
  const onStage = () => assert.fail("mine");
  assert.throws(() => spirel.optimize(SCALE, "-O", { onStage }), /mine/);
});

test("a call that is cut off inside the WebAssembly is an error, and the next one works", (context) => {
  const expected = spirel.optimize(SCALE, "-O");
  const clock = context.mock.method(performance, "now", () => Number.NaN);
  // Each panic abandons some of the stack, which a new instance has back.
  for (let round = 0; round < 100; round += 1) {
    const found = failure(() => spirel.optimize(SCALE, "-O", { timeReport: true }));
    assert.equal(found.code, "internal-error");
    assert.match(found.message, /panicked.*NaN/s);
  }
  clock.mock.restore();
  assert.deepEqual(spirel.optimize(SCALE, "-O"), expected);
});

test("shaders run, draw and are compared", () => {
  const { outputs } = spirel.run(SCALE, { data: new Float32Array([1, 2]) }, { size: 2, constants: { SCALE: 10 } });
  assert.deepEqual([...new Float32Array(outputs.data?.buffer ?? [])], [5, 10]);
  const job = "version = 2\ninputs.data.values = [1]\nexpect.data.values = [4]";
  assert.equal(failure(() => spirel.run(SCALE, {}, { job })).code, "unexpected-result");
  const drawn = spirel.draw(LIGHTING, {}, { size: [8, 4], seed: 3n });
  assert.deepEqual(
    [16, 20].map((at) => new DataView(drawn.png.buffer).getUint32(at)),
    [8, 4],
  );
  assert.deepEqual(spirel.draw(LIGHTING, {}, { job: drawn.job }).png, drawn.png);
  assert.equal(spirel.equiv(SCALE, spirel.optimize(SCALE, "-O")).same, true);
  const verdict = spirel.equiv(SCALE, SCALE.replace("OpFDiv", "OpFAdd"));
  assert.ok(!verdict.same && verdict.job?.includes("[inputs.data]"));
});

test("LLVM IR is compiled, and kernels are linked", () => {
  const kernel = spirel.compile(SAXPY, { level: "-O" });
  const [n, a, x, y] = [Uint32Array.of(2), Float32Array.of(2), Float32Array.of(1, 2), Float32Array.of(10, 20)];
  const inputs = { "argument 0": n, "argument 1": a, "argument 2": x, "argument 3": y };
  const { outputs } = spirel.run(kernel, inputs, { size: 2 });
  assert.deepEqual([...new Float32Array(outputs["argument 3"]?.buffer ?? [])], [12, 24]);
  assert.equal(failure(() => spirel.compile(SAXPY.replace("fmul", "fmull"))).line, 8);
  const other = spirel.compile(SAXPY.replace("@saxpy", "@again"));
  assert.deepEqual(
    spirel.reflect(spirel.link([kernel, other])).entry_points.map((it) => it.name),
    ["saxpy", "again"],
  );
});

test("modules are reflected and inspected, and rules are checked", () => {
  assert.deepEqual(
    spirel.reflect(LIGHTING, { entry: "main" }).bindings.map((it) => it.name),
    ["scene", "albedoMap"],
  );
  const wide = SCALE.replace("%float 6", "%long 9007199254740993").replace("%zero =", "%long = OpTypeInt 64 0 %zero =");
  assert.equal(spirel.reflect(wide).specialization_constants[0]?.default, 9007199254740993n);
  assert.match(spirel.reflect(LIGHTING, { emit: "c", prefix: "sky" }), /SKY_SCENE_BINDING/);
  assert.deepEqual(Object.keys(spirel.needs(LIGHTING).union.capabilities), ["Shader"]);
  assert.notDeepEqual(spirel.needs(LIGHTING, { targetEnv: "opencl2.2" }).modules[0]?.violations, []);
  assert.match(spirel.needs(LIGHTING, { emit: "text" }), /^Capabilities$/m);
  assert.match(spirel.diff(SCALE, SCALE.replace("OpFDiv", "OpFAdd")), /^- +%\d+ = OpFDiv.*^\+ +%\d+ = OpFAdd/ms);
  assert.match(spirel.diff(SCALE, SCALE, { friendlyNames: true }), /^ +%SCALE = /m);
  assert.deepEqual([SAXPY, spirel.assemble(SCALE)].map(spirel.inputKind), ["llvm-text", "spirv-binary"]);
  assert.deepEqual([LIGHTING, SCALE].map(spirel.isFragmentShader), [true, false]);
  assert.match(spirel.cfg(SCALE), /^digraph/);
  assert.equal(spirel.checkRules("wrong: (IAdd x 1) => x").rules[0]?.verdict, "refuted");
});

test("a 32-bit target gives the results of the command", {
  skip: !process.env.SPIREL && "SPIREL names no command",
}, () => {
  const command = (...args: string[]) => execFileSync(process.env.SPIREL ?? "", args, { cwd: ROOT });
  for (const file of ["lighting", "lamp", "spheres"].map((name) => `examples/${name}.spvasm`)) {
    assert.deepEqual(Buffer.from(spirel.optimize(read(file), "-O")), command("opt", "-O", file, "-o", "-"));
    assert.equal(spirel.run(read(file), {}, { seed: 7 }).text, `${command("run", file, "--seed", "7")}`);
  }
});

test("the manual's examples pass the type checker, and run", () => {
  const blocks = [...read("docs/javascript.md").matchAll(/^```ts\n(.*?)^```/gms)];
  assert.ok(blocks.length > 0);
  writeFileSync(join(project, "manual.ts"), blocks.map(([, code]) => code).join(""));
  writeFileSync(join(project, "scale.spv"), spirel.assemble(SCALE));
  const types = ["--types", "node", "--typeRoots", join(WEB, "node_modules/@types")];
  const tsc = join(WEB, "node_modules/typescript/bin/tsc");
  execFileSync(process.execPath, [tsc, "--strict", "--module", "nodenext", ...types, "manual.ts"], {
    cwd: project,
    stdio: "inherit",
  });
  assert.match(shell("node manual.js"), /3, 6/);
});

test("a browser imports it with no bundler", async (context) => {
  writeFileSync(join(project, "index.html"), "<!doctype html>");
  const [server, browser] = await Promise.all([serve(project, 0), launch()]);
  context.after(() => Promise.all([server.stop(), browser.close()]));
  const page = await browser.newPage();
  await page.goto(server.url);
  const found = await page.evaluate(`(async () => {
    const { init, optimize } = await import("./node_modules/spirel/index.js");
    const early = await Promise.resolve().then(() => optimize("", "-O")).catch((error) => error.diagnostics[0].code);
    await Promise.all([init(), init()]);
    return [early, ...optimize(${JSON.stringify(SCALE)}, "-O")];
  })()`);
  assert.deepEqual(found, ["not-loaded", ...spirel.optimize(SCALE, "-O")]);
});
