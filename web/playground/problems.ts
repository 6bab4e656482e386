// Diagnostics as a list.

import { errorOf, SpirelError } from "../package/errors.js";
import type { Diagnostic } from "../package/index.js";
import { button, capped, h, prose } from "./dom.js";

/** What was thrown, as diagnostics. That a run was aborted is no problem, and is thrown on. */
export function diagnosticsOf(error: unknown): Diagnostic[] {
  if (error instanceof DOMException && error.name === "AbortError") throw error;
  if (error instanceof SpirelError) return error.diagnostics;
  return errorOf("failed", error instanceof Error ? error.message : String(error)).diagnostics;
}

export function warning(message: string): Diagnostic {
  return { severity: "warning", code: "warning", message, notes: [], rendered: message };
}

/** `placer` gives the action that leads to a problem, if its text is on the page. */
export function problemList(
  diagnostics: Diagnostic[],
  placer?: (diagnostic: Diagnostic) => (() => void) | undefined,
): HTMLElement {
  const item = (it: Diagnostic): Node => {
    const go = it.line === undefined ? undefined : placer?.(it);
    const details = [!go && it.instruction, ...it.notes, it.source && `from ${it.source}`, it.vuid, it.help];
    return h(
      "li",
      {},
      h("span", { className: `badge ${it.severity}` }, it.code),
      h(
        "div",
        {},
        ...prose(it.message),
        ...details.slice(0, 20).map((text) => !!text && h("small", {}, ...prose(text))),
      ),
      go && button(`${it.file}:${it.line}`, go, "place"),
    );
  };
  return h("ul", { className: "problems" }, ...capped(diagnostics, item, (text) => h("li", {}, text)));
}
