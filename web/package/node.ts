// In node, each entry imports this, and so loads its WebAssembly at once.

import { readFileSync } from "node:fs";
import { initFromBytes } from "./instance.js";

initFromBytes(readFileSync(new URL("./spirel.wasm", import.meta.url)));
