// Drives the playground in Chromium.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import type * as Spirel from "../package/index.js";
import { PACKAGE, ROOT } from "../scripts/paths.js";
import { HOME, linkWith, Visit } from "./visit.js";

const spirel: typeof Spirel = await import(pathToFileURL(join(PACKAGE, "node.js")).href);
const read = (path: string) => readFileSync(join(ROOT, path), "utf8");
const SCALE = read("crates/spirel/examples/scale.spvasm");
const LAMP = read("examples/lamp.spvasm");
const PACKED = SCALE.replace("Offset 0", "Offset 2");
const VIEWS = [
  "Result",
  "Difference",
  "Stages",
  "Statistics",
  "Control flow",
  "Reflection",
  "Draw & test",
  "Your rule",
];

test("it opens on an example, and every example and view works", async (context) => {
  const visit = await Visit.start(context);
  const { page } = visit;
  await visit.see("#status", /300 → \d+ instructions/);
  await visit.see("#panel .token-control", "OpFunction");
  assert.match(await visit.view("Difference"), /^-\s+OpName %palette/m);
  assert.match(await visit.view("Statistics"), /calls inlined\s+5/);
  assert.match(await visit.view("Stages"), /2 of \d+/);
  await page
    .getByRole("radio", { name: /^inline/ })
    .first()
    .check();
  await visit.see("#panel .summary", /: inline/);
  await visit.see(".stage-list", /^load300/);
  await visit.see("#panel .line-removed", /Op/);
  await visit.view("Control flow");
  assert.equal(await page.locator("#panel svg text", { hasText: "OpLoopMerge" }).count(), 0);
  await page.getByRole("combobox", { name: "Module" }).selectOption("before");
  await visit.see("#panel svg text", "OpLoopMerge");

  const expected: [string, string, RegExp][] = [
    ["lighting", "#panel", /uniform buffer.*Light\[3\].*Capability.*Shader/s],
    ["specialize", "#panel .line-added", /OpConstant %float/],
    ["opencl", "#panel", /OpEntryPoint Kernel/],
    ["vulkan", "#panel", /OpSelectionMerge/],
    ["invalid", "#status", /2 errors/],
    ["rule", "#panel", /tested.*direction.*fired 1 time.*Normalize/s],
  ];
  for (const [id, selector, text] of expected) {
    await page.locator("#shelf").selectOption(`example ${id}`);
    await visit.see(selector, text);
    if (id === "vulkan") assert.match(await visit.view("Draw & test"), /found no difference/);
  }
});

test("errors stand at their lines, and ids lead to their definitions", async (context) => {
  const visit = await Visit.start(context, linkWith({ text: SCALE }));
  const { page } = visit;
  const selected = () =>
    page.evaluate(() => `${getSelection()} in ${document.querySelector("#input .cm-activeLine")?.textContent}`);
  await page
    .locator("#input .cm-line", { hasText: "OpFMul" })
    .getByText("%SCALE", { exact: true })
    .click({ modifiers: ["ControlOrMeta"] });
  assert.match(await selected(), /^%SCALE in +%SCALE = OpSpecConstant/);

  await visit.type("Input", `; größer\n${SCALE.replace("OpFDiv", "OpFDivv")}`);
  await visit.see("#input .cm-lintRange-error", /^OpFDivv$/);
  assert.ok(await page.getByRole("button", { name: "Download result" }).isDisabled());
  await page.locator("#problems .place").click();
  assert.match(await selected(), /^OpFDivv in/);

  await visit.type("Input", read("examples/saxpy.ll"));
  await visit.see("#language", "LLVM IR");
  await visit.see("#panel", "OpEntryPoint Kernel");
  await page.locator("#input .cm-line", { hasText: "%x.at = " }).getByText("%x", { exact: true }).click();
  await page.keyboard.press("F12");
  assert.match(await selected(), /^%x in define spir_kernel/);
});

test("a dropped binary gives the library's result, and a link and a reload restore it", async (context) => {
  const visit = await Visit.start(context);
  const { page } = visit;
  await visit.settle();
  const binary = spirel.assemble(LAMP);
  await visit.drop("cut.spv", binary.subarray(0, 18));
  await visit.see("#notice", "cut.spv cannot be opened");
  await visit.see("#name", "spheres.spvasm");
  await visit.drop("lamp.spv", binary);
  await visit.see("#language", "SPIR-V binary");
  await page.locator("#target").selectOption("vulkan1.1");
  await page.getByRole("button", { name: "Add a pass" }).click();
  await page.keyboard.type("strip-debug\n");
  const bytes = Buffer.from(spirel.optimize(binary, "-O --strip-debug", { targetEnv: "vulkan1.1" }));
  assert.deepEqual(await visit.download(), { name: "lamp.opt.spv", bytes });

  await visit.view("Statistics");
  const other = await Visit.start(context, await visit.copyLink());
  await page.reload();
  for (const each of [other, visit]) {
    await each.see("#panel", "Instructions in functions");
    await each.see("#input", "OpFunction");
    assert.deepEqual(await each.download(), { name: "lamp.opt.spv", bytes });
  }
});

test("no link, example or second tab overwrites work", async (context) => {
  const visit = await Visit.start(context);
  const { page } = visit;
  await visit.settle();
  await visit.type("Input", `; mine\n${SCALE}`);
  await page.reload();
  await visit.see("#input", "; mine");
  await visit.see("#language", "SPIR-V assembly");

  const tab = new Visit(await page.context().newPage());
  await tab.page.goto(HOME);
  await tab.see("#input", "; mine");
  await tab.type("Input", `; other\n${SCALE}`);
  await tab.settle();
  await page.reload();
  await visit.see("#input", "; mine");

  // Like a duplicated tab, this one starts with a copy of the session's storage.
  const [popup] = await Promise.all([page.waitForEvent("popup"), page.evaluate("void open(location.href)")]);
  const copy = new Visit(popup);
  await copy.see("#input", "; mine");
  await copy.type("Input", `; copy\n${SCALE}`);
  await copy.settle();
  await page.reload();
  await visit.see("#input", "; mine");

  // The menu is filled after the editor.
  const id = await page.locator("#shelf option:checked").getAttribute("value");
  await visit.type("Input", `; mine, again\n${SCALE}`);
  await visit.settle();
  assert.equal(await page.locator("#shelf").inputValue(), id);
  await visit.drop("windows.spvasm", Buffer.from(`\ufeff; dropped\n${SCALE}`.replaceAll("\n", "\r\n"), "utf16le"));
  await visit.see("#input", "; dropped");
  await visit.see("#status", "instructions");
  await page.goto(linkWith({ text: `; linked\n${SCALE}` }));
  await visit.see("#input", "; linked");
  assert.equal(page.url(), HOME);
  await page.locator("#shelf").selectOption(id);
  await visit.see("#input", "; mine, again");

  page.on("dialog", (dialog) => dialog.accept());
  await page.locator("#shelf").selectOption("forget");
  await visit.see("#input", "OpFunction");
  await page.locator('#shelf [value="forget"]').waitFor({ state: "detached" });
});

test("a link of format 1 opens, and a bad one says why and changes nothing", async (context) => {
  const visit = await Visit.start(context, HOME + read("web/test/format-1.link").trim());
  const { page } = visit;
  await visit.see("#panel", /double.*fired/s);
  assert.deepEqual(
    [await page.locator("#flags").inputValue(), await page.locator("#target").inputValue()],
    ["-Os", "vulkan1.1"],
  );
  const bad: [string, string][] = [
    [linkWith({ text: SCALE }).slice(0, -20), "cut short"],
    [linkWith({ format: 2 }), "a newer Spirel"],
    [linkWith({ flags: 7 }), "“flags” is damaged"],
    [linkWith({ binary: "A".repeat(32) }), "magic"],
    [linkWith({ text: " ".repeat(40 << 20) }), "more than 32 MB"],
  ];
  for (const [link, cause] of bad) {
    await page.goto(link);
    await visit.see("#notice", cause);
    await visit.see("#name", "format-1.spv");
  }
});

test("a shader is drawn before and after, with a verdict, and rules are tried live", async (context) => {
  const visit = await Visit.start(context, linkWith({ text: LAMP, view: "compare" }));
  const { page } = visit;
  await visit.see(".verdict", "found no difference");
  await visit.see(".frames", "No pixel differs");
  const centre = await page
    .getByRole("img", { name: "After" })
    .evaluate((canvas: HTMLCanvasElement) => [...(canvas.getContext("2d")?.getImageData(16, 16, 1, 1).data ?? [])]);
  assert.ok((centre[0] ?? 0) > 200 && (centre[2] ?? 0) < (centre[0] ?? 0), `${centre}`);

  await visit.view("Your rule");
  await visit.type("Your rules", "wrong: (GLSL.Sqrt x) => (FMul x");
  await page.locator(".rule .cm-lintRange-error, .rule .cm-lintPoint-error").waitFor({ state: "attached" });
  await visit.type("Your rules", "wrong: (GLSL.Sqrt x) => x");
  await visit.see(".rule-verdicts", /refuted.*fired 1 time/s);
  await visit.see(".rule .line-removed", "Sqrt");
  assert.match(await visit.view("Draw & test"), /found a difference.*pixels, by up to/s);
});

test("the verdict follows the flags, and transparency hides no difference", async (context) => {
  const flags = "--specialize SCALE=8 -O";
  const visit = await Visit.start(context, linkWith({ text: SCALE, flags, view: "compare" }));
  await visit.see(".verdict", "found no difference");
  const cases: [object, string, RegExp][] = [
    [{ text: SCALE, flags, rules: "wrong: (FMul x y) => x" }, ".verdict", /found a difference/],
    [{ text: SCALE, flags: "--set-spec-const-default-value 0:8" }, ".verdict", /found a difference.*on purpose/s],
    [{ text: PACKED, flags: "-O --skip-block-layout" }, ".verdict", /found no difference/],
    [
      { text: LAMP.replace("%80 %float_1", "%80 %float_0"), rules: "wrong: (GLSL.Sqrt x) => x" },
      ".frames",
      /transparency hides/,
    ],
  ];
  for (const [at, [work, selector, expected]] of cases.entries()) {
    await visit.page.goto(linkWith({ ...work, name: `case ${at}`, view: "compare" }));
    await visit.see("#name", `case ${at}`);
    await visit.settle();
    assert.match(await visit.page.locator(selector).innerText(), expected);
  }
});

test("a slow input leaves the page alive, can be cancelled, and is not run again by a reload", async (context) => {
  const text = read("web/test/slow.spvasm");
  const visit = await Visit.start(context, linkWith({ text, size: 512, view: "compare" }));
  const { page } = visit;
  const cancel = page.getByRole("button", { name: "Cancel" });
  await visit.see(".verdict", "equiv");
  await cancel.waitFor();
  await page.reload();
  await visit.see("#status", "Paused");
  await visit.see("#language", "SPIR-V assembly");
  const tab = new Visit(await page.context().newPage());
  await tab.page.goto(HOME);
  await tab.see("#status", "Paused");
  await tab.page.close();
  await page.context().setOffline(true);
  await page.getByRole("button", { name: "Run", exact: true }).click();
  await visit.see(".heading", "Drawn by");
  await cancel.click();
  await visit.see("#status", "Cancelled");
  assert.match(await visit.view("Result"), /OpLoopMerge/);
});

test("text from a module or a link stays text", async (context) => {
  const markup = "</text></svg><img src=x id=injected>&amp;";
  const text = SCALE.replace('"data"', `"${markup}"`)
    .replace('"main"', `"${markup}"`)
    .replace("OpName", `%s = OpString "${markup}"\nOpName`);
  const visit = await Visit.start(context, linkWith({ text, name: markup, view: markup, rules: `; ${markup}` }));
  const { page } = visit;
  await visit.see("#name", markup);
  const shown: string[] = [];
  for (const name of VIEWS) shown.push(await visit.view(name));
  assert.ok(shown[VIEWS.indexOf("Reflection")]?.includes(markup));
  await page.locator("#flags").fill(`"--${markup}"`);
  await visit.see("#problems", "</text></svg><img src");
  assert.equal(await page.locator("#injected").count(), 0);
});

test("it works by keyboard, in a narrow window, and in light and dark", async (context) => {
  const options = { viewport: { width: 360, height: 700 }, colorScheme: "dark" } as const;
  const visit = await Visit.start(context, linkWith({ text: LAMP }), options);
  const { page } = visit;
  await visit.settle();
  const focused = () => page.evaluate(() => document.activeElement?.ariaLabel ?? document.activeElement?.textContent);
  const stops = [];
  while (stops.length < 20 && stops.at(-1) !== "Result") {
    await page.keyboard.press("Tab");
    stops.push(await focused());
  }
  for (const stop of ["Open file", "Copy link", "Download result", "Flags of spirel opt", "Input", "Result"]) {
    assert.ok(stops.includes(stop), `${stop} is not among ${stops}`);
  }
  for (const name of [...VIEWS.slice(1), "Result"]) {
    await page.keyboard.press("ArrowRight");
    await visit.settle();
    assert.equal(await page.getByRole("tab", { selected: true }).innerText(), name);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, name);
  }
  const background = () => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
  assert.equal(await background(), "rgb(20, 21, 28)");
  await page.locator("#theme").press("Enter");
  await page.reload();
  await visit.settle();
  assert.equal(await background(), "rgb(255, 255, 255)");
});
