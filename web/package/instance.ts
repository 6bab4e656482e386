// The one instance of the WebAssembly: loading it, calling it, and replacing it after a trap.

import instantiate, { __wbg_reset_state, initSync } from "../generated/full/spirel.js";
import { given } from "./arguments.js";
import { errorOf, SpirelError } from "./errors.js";

/** The WebAssembly: its address, its download, its bytes, or a module compiled from it. */
export type WasmSource = string | URL | Response | BufferSource | WebAssembly.Module;

let isLoaded = false;
let loading: Promise<void> | undefined;
/** How many calls are under way. A callback may make another. */
let depth = 0;
let hasTrapped = false;

/**
 * Loads the WebAssembly, by default from beside this script. In a browser, await this before any other function. In node
 * there is no need to.
 */
export async function init(source?: WasmSource): Promise<void> {
  if (isLoaded) return;
  loading ??= instantiate({ module_or_path: source ?? new URL("./spirel.wasm", import.meta.url) })
    .then(() => {
      isLoaded = true;
    })
    .finally(() => {
      loading = undefined;
    });
  await loading;
}

export function initFromBytes(bytes: BufferSource): void {
  initSync({ module: bytes });
  isLoaded = true;
}

/** Runs an export. It throws an array for bad input, and anything else only if it was cut off in mid-flight. */
export function call<T>(job: () => T): T {
  if (!isLoaded) throw errorOf("not-loaded", "the WebAssembly is not loaded: await init() first");
  depth += 1;
  try {
    return job();
  } catch (cause) {
    if (Array.isArray(cause)) throw new SpirelError(cause);
    hasTrapped = true;
    // A panic has a message. A failed allocation has none.
    const why = cause instanceof WebAssembly.RuntimeError ? ", probably for lack of memory" : "";
    throw errorOf("internal-error", `Spirel stopped${why}: ${cause}`, { cause });
  } finally {
    depth -= 1;
    if (hasTrapped && depth === 0) {
      __wbg_reset_state();
      hasTrapped = false;
    }
  }
}

/** `fields` are converted before the call, so that a wrong argument is not taken for a trap. */
export function invoke<T>(job: (fields: object) => T, fields: object): T {
  const defined = given(fields);
  return call(() => job(defined));
}

/** Runs an export with a user's `callback`, whose exception must not pass through Rust's frames. It is thrown afterwards. */
export function callBack<T, A>(
  callback: ((argument: A) => void) | undefined,
  job: (callback?: (argument: A) => void) => T,
): T {
  if (!callback) return call(job);
  const thrown: unknown[] = [];
  const guarded = (argument: A): void => {
    try {
      if (thrown.length === 0) callback(argument);
    } catch (error) {
      thrown.push(error);
    }
  };
  const result = call(() => job(guarded));
  if (thrown.length > 0) throw thrown[0];
  return result;
}
