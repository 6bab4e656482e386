// `build.ts` makes dist/playground, and `build.ts VERSION` also dist/package. `cargo xtask` first fills `generated`.

import { execSync } from "node:child_process";
import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type BuildOptions, build, type Plugin } from "esbuild";
import { PACKAGE, PLAYGROUND, ROOT, WEB } from "./paths.js";

const common = { absWorkingDir: WEB, bundle: true, format: "esm", target: "es2022", logLevel: "warning" } as const;

/** The two builds of the WebAssembly, by their folders in `generated`. */
type Variant = "full" | "opt";

function copyWasm(variant: Variant, folder: string): void {
  copyFileSync(join(WEB, "generated", variant, "spirel_bg.wasm"), join(folder, "spirel.wasm"));
}

/** Adds the terms of all that `folder` is made of. `inputs` are the sources of its scripts. */
function addLicences(folder: string, inputs: string[]): void {
  for (const name of ["LICENSE-APACHE", "LICENSE-MIT"]) copyFileSync(join(ROOT, name), join(folder, name));
  const packages = new Set(inputs.flatMap((path) => /^node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  const terms = [...packages].sort().map((path) => {
    const files = readdirSync(join(WEB, path)).filter((name) => /^licen[cs]e/i.test(name));
    const texts = files.map((name) => readFileSync(join(WEB, path, name), "utf8"));
    return `==== ${path.replace("node_modules/", "")}\n\n${texts.join("\n")}\n`;
  });
  const crates = readFileSync(join(WEB, "generated/THIRD-PARTY-LICENSES"), "utf8");
  writeFileSync(join(folder, "THIRD-PARTY-LICENSES"), crates + terms.join(""));
}

/** Writes an entry of the package for browsers and for node, and its WebAssembly. */
async function buildEntry(variant: Variant, source: string, folder: string): Promise<void> {
  // The sources name the full glue, of which the other is a part.
  const path = join(WEB, "generated", variant, "spirel.js");
  const glue: Plugin = { name: "glue", setup: (it) => it.onResolve({ filter: /generated\/full\// }, () => ({ path })) };
  for (const [file, prelude] of Object.entries({ "index.js": "", "node.js": 'import "./node.js";' })) {
    const stdin = { contents: `${prelude} export * from "./${source}";`, resolveDir: join(WEB, "package") };
    await build({ ...common, stdin, outfile: join(folder, file), plugins: [glue], external: ["node:fs"] });
  }
  copyWasm(variant, folder);
}

async function buildPackage(version: string): Promise<void> {
  await buildEntry("full", "index.js", PACKAGE);
  await buildEntry("opt", "opt.js", join(PACKAGE, "opt"));
  execSync("tsc --project package", { cwd: WEB, stdio: "inherit" });
  const manifest = {
    name: "spirel",
    version,
    description: "Assembles, validates, optimises, links and runs SPIR-V, in node and browsers.",
    keywords: ["spir-v", "shader", "optimizer", "vulkan", "opencl", "webassembly"],
    license: "MIT OR Apache-2.0",
    type: "module",
    engines: { node: ">=20" },
    types: "./types/index.d.ts",
    exports: {
      ".": { types: "./types/index.d.ts", node: "./node.js", default: "./index.js" },
      "./opt": { types: "./types/opt.d.ts", node: "./opt/node.js", default: "./opt/index.js" },
      "./spirel.wasm": "./spirel.wasm",
      "./opt/spirel.wasm": "./opt/spirel.wasm",
    },
  };
  writeFileSync(join(PACKAGE, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`);
  copyFileSync(join(WEB, "package/README.md"), join(PACKAGE, "README.md"));
  addLicences(PACKAGE, []);
}

async function buildPlayground(): Promise<void> {
  const copied = ["index.html", "icon.svg"];
  const entryPoints = {
    main: "playground/main.ts",
    worker: "playground/worker/main.ts",
    style: "playground/style.css",
  };
  const loader: BuildOptions["loader"] = { ".ll": "text", ".rules": "text", ".spvasm": "text", ".toml": "text" };
  const { metafile } = await build({
    ...common,
    entryPoints,
    loader,
    outdir: PLAYGROUND,
    minify: true,
    metafile: true,
  });
  for (const name of copied) copyFileSync(join(WEB, "playground", name), join(PLAYGROUND, name));
  copyWasm("full", PLAYGROUND);
  addLicences(PLAYGROUND, Object.keys(metafile.inputs));
}

rmSync(join(WEB, "dist"), { recursive: true, force: true });
const version = process.argv[2];
if (version) await buildPackage(version);
await buildPlayground();
