// The page's end of the worker. WebAssembly cannot be interrupted, so to cancel a task is to end the worker.

import { SpirelError } from "../package/errors.js";
import type { Work } from "./work.js";
import type { Reply, Request } from "./worker/protocol.js";
import type { Tasks } from "./worker/tasks.js";

/** Runs a task. Once its run has been aborted, it throws the signal's reason instead. */
export type Ask = <Task extends keyof Tasks>(
  task: Task,
  ...argument: Parameters<Tasks[Task]> extends [Work, infer Argument] ? [Argument] : []
) => Promise<ReturnType<Tasks[Task]>>;

/** An unwanted task gets this long to finish, since a new worker starts with nothing remembered. */
const GRACE_MILLISECONDS = 150;

async function fetched(name: string): Promise<Response> {
  const response = await fetch(new URL(name, document.baseURI));
  if (!response.ok) throw new Error(`${name}: ${response.status} ${response.statusText}`);
  return response;
}

export class Engine {
  private worker?: Worker;
  /** Settles when the last request has been answered or given up. */
  private queue: Promise<unknown> = Promise.resolve();

  private constructor(
    private readonly module: WebAssembly.Module,
    private readonly script: string,
  ) {}

  /** Both files stay in memory, so a new worker needs no network. From a blob, it also inherits the page's security policy. */
  static async load(): Promise<Engine> {
    const [wasm, script] = await Promise.all([fetched("spirel.wasm"), fetched("worker.js")]);
    const blob = new Blob([await script.text()], { type: "text/javascript" });
    return new Engine(await WebAssembly.compile(await wasm.arrayBuffer()), URL.createObjectURL(blob));
  }

  /** Gives the means to run tasks on `work`, until `signal` aborts them. */
  on(work: Work, signal: AbortSignal): Ask {
    const ask = async (task: string, argument?: unknown): Promise<unknown> => {
      const answered = this.queue.then(() => this.send({ task, work, argument }, signal));
      this.queue = answered.catch(() => {});
      const reply = await answered;
      signal.throwIfAborted();
      if ("diagnostics" in reply) throw new SpirelError(reply.diagnostics);
      if ("message" in reply) throw new Error(reply.message);
      return reply.value;
    };
    return ask as Ask;
  }

  private start(): Worker {
    const worker = new Worker(this.script, { type: "module" });
    worker.postMessage(this.module);
    return worker;
  }

  private send(request: Request, signal: AbortSignal): Promise<Reply> {
    signal.throwIfAborted();
    this.worker ??= this.start();
    const worker = this.worker;
    return new Promise((resolve) => {
      let timer: number | undefined;
      const finish = (reply: Reply): void => {
        clearTimeout(timer);
        signal.removeEventListener("abort", expire);
        resolve(reply);
      };
      const end = (message: string): void => {
        worker.terminate();
        this.worker = undefined;
        finish({ message });
      };
      const expire = (): void => {
        timer = window.setTimeout(() => end("it was cancelled"), GRACE_MILLISECONDS);
      };
      signal.addEventListener("abort", expire);
      worker.onmessage = ({ data }: MessageEvent<Reply>) => finish(data);
      worker.onerror = (event) => end(`the worker failed: ${event.message ?? "it could not start"}`);
      worker.postMessage(request);
    });
  }
}
