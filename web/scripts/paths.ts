import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const WEB = fileURLToPath(new URL("..", import.meta.url));
export const ROOT = join(WEB, "..");
export const PACKAGE = join(WEB, "dist/package");
export const PLAYGROUND = join(WEB, "dist/playground");
