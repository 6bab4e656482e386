// Links. One holds the work as deflated JSON in its fragment, which a browser sends to no server.

import { fromBase64, toBase64 } from "./base64.js";
import { MAX_TEXT, MAX_TEXT_IN_WORDS, type Opened, restored, stored } from "./work.js";

const PREFIX = "#work=";
/** Browsers refuse an address that is much longer. */
const MAX_LINK = 1 << 20;

export async function linkTo({ work, view }: Opened): Promise<string> {
  // The text of a binary is made again when the link is opened, so that a link cannot show one module and run another.
  const input = work.binary && { text: "", binary: toBase64(work.binary) };
  const json = new Blob([JSON.stringify({ ...stored(work), ...input, view })]);
  const deflated = await new Response(json.stream().pipeThrough(new CompressionStream("deflate"))).arrayBuffer();
  const link = location.href.replace(/#.*/, "") + PREFIX + toBase64(new Uint8Array(deflated));
  if (link.length > MAX_LINK || json.size > MAX_TEXT) throw new Error("the input is too large for a link");
  return link;
}

export function isLink(fragment: string): boolean {
  return fragment.startsWith(PREFIX);
}

export async function follow(fragment: string): Promise<Opened> {
  let size = 0;
  const bounded = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      size += chunk.length;
      if (size > MAX_TEXT) controller.error();
      else controller.enqueue(chunk);
    },
  });
  let fields: Record<string, unknown>;
  try {
    const deflated = new Blob([fromBase64(fragment.slice(PREFIX.length))]).stream();
    fields = await new Response(deflated.pipeThrough(new DecompressionStream("deflate")).pipeThrough(bounded)).json();
    fields.binary = typeof fields.binary === "string" ? fromBase64(fields.binary) : undefined;
  } catch (cause) {
    const why = size > MAX_TEXT ? `it holds more than ${MAX_TEXT_IN_WORDS}` : "it was cut short or changed";
    throw new Error(why, { cause });
  }
  return { work: restored(fields), view: typeof fields.view === "string" ? fields.view : "" };
}
