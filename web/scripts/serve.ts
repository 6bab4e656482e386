// `serve.ts PORT` serves the playground until it is interrupted.

import { PLAYGROUND } from "./paths.js";
import { serve } from "./server.js";

try {
  const { url } = await serve(PLAYGROUND, Number(process.argv[2] ?? 8000));
  console.log(`The playground is at ${url}. Ctrl-C stops it.`);
} catch (error) {
  console.error(`error: ${(error as Error).message}\nhelp: choose another port with --port`);
  process.exitCode = 1;
}
