// The worker, in which all of Spirel runs. It answers each request once, in order.

import { init, SpirelError } from "../../package/index.js";
import type { Work } from "../work.js";
import type { Reply, Request } from "./protocol.js";
import { tasks } from "./tasks.js";

const table = tasks as Record<string, (work: Work, argument: unknown) => unknown>;
let loaded: Promise<void> | undefined;

async function answer({ task, work, argument }: Request): Promise<Reply> {
  try {
    await loaded;
    return { value: table[task]?.(work, argument) };
  } catch (error) {
    if (error instanceof SpirelError) return { diagnostics: error.diagnostics };
    return { message: error instanceof Error ? error.message : String(error) };
  }
}

self.onmessage = async ({ data }: MessageEvent<WebAssembly.Module | Request>) => {
  if (data instanceof WebAssembly.Module) loaded = init(data);
  else self.postMessage(await answer(data));
};
