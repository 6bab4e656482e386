// `bench.ts FOLDER...` measures the size of `spirel/opt`, and times its `-O` on each module of about 100 kB. It fails if
// either exceeds its budget.

import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";
import { PACKAGE } from "./paths.js";

const MAX_GZIP_BYTES = 1_500_000;
const MAX_MILLISECONDS = 200;
const [LEAST_BYTES, MOST_BYTES] = [90_000, 120_000];
const PROCESSES = 3;

interface Times {
  load: number;
  first: number;
  later: number;
}

/**
 * Runs in a new process, so that the first call pays for compiling the WebAssembly, as a user's does. Linux tells how long
 * the thread waited for a core, which is taken off, so that other work on the machine counts for little.
 */
const TRIAL = `
  import { existsSync, readFileSync } from "node:fs";
  const [, entry, file] = process.argv;
  const SCHEDULER = "/proc/thread-self/schedstat";
  const waited = () => (existsSync(SCHEDULER) ? readFileSync(SCHEDULER, "utf8").split(" ")[1] / 1e6 : 0);
  const now = () => performance.now() - waited();
  const time = async (job) => {
    const start = now();
    await job();
    return now() - start;
  };
  let spirel;
  const load = await time(async () => { spirel = await import(entry); });
  const module = readFileSync(file);
  const runs = [];
  while (runs.length < 6) runs.push(await time(() => spirel.optimizeWithReport(module, "-O")));
  console.log(JSON.stringify({ load, first: runs.shift(), later: runs.sort((a, b) => a - b)[2] }));
`;

function measure(file: string): Times {
  const args = ["--input-type=module", "--eval", TRIAL, pathToFileURL(join(PACKAGE, "opt/node.js")).href, file];
  const trial = (): Times => JSON.parse(execFileSync(process.execPath, args, { encoding: "utf8" }));
  const trials = Array.from({ length: PROCESSES }, trial);
  const least = (field: keyof Times): number => Math.min(...trials.map((times) => times[field]));
  return { load: least("load"), first: least("first"), later: least("later") };
}

function modulesIn(folder: string): string[] {
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".spv"));
  const fits = (file: string): boolean => statSync(file).size >= LEAST_BYTES && statSync(file).size <= MOST_BYTES;
  return names
    .map((name) => join(folder, name))
    .filter(fits)
    .sort();
}

function fail(problem: string): void {
  console.error(`error: ${problem}`);
  process.exitCode = 1;
}

for (const file of ["opt/spirel.wasm", "spirel.wasm"]) {
  const wasm = readFileSync(join(PACKAGE, file));
  const gzip = gzipSync(wasm, { level: 9 }).length;
  console.log(`${file}: ${wasm.length} bytes, ${gzip} with gzip`);
  if (file.startsWith("opt") && gzip > MAX_GZIP_BYTES) fail(`with gzip, ${file} exceeds ${MAX_GZIP_BYTES} bytes`);
}

const files = process.argv.slice(2).flatMap(modulesIn);
if (files.length === 0) fail(`there is no .spv of ${LEAST_BYTES} to ${MOST_BYTES} bytes to time`);
console.log(`\n| Module | Bytes | Import, ms | First call, ms | Later calls, ms |\n|---|--:|--:|--:|--:|`);
for (const file of files) {
  const { load, first, later } = measure(file);
  const figures = [statSync(file).size, load, first, later].map((figure) => figure.toFixed(0));
  console.log(`| ${basename(file)} | ${figures.join(" | ")} |`);
  if (first > MAX_MILLISECONDS) fail(`${file} takes more than ${MAX_MILLISECONDS} ms`);
}
