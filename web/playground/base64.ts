// Base64 in the alphabet for addresses, with no padding.

import type { Bytes } from "../package/index.js";

export function toBase64(bytes: Uint8Array): string {
  let characters = "";
  for (let at = 0; at < bytes.length; at += 1 << 14) {
    characters += String.fromCharCode(...bytes.subarray(at, at + (1 << 14)));
  }
  return btoa(characters).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

export function fromBase64(text: string): Bytes {
  const characters = atob(text.replaceAll("-", "+").replaceAll("_", "/"));
  return new Uint8Array(characters.length).map((_, at) => characters.charCodeAt(at));
}
