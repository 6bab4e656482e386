// Brings arguments into the one form that crates/wasm takes.

import { errorOf } from "./errors.js";
import type { Data, Flags, Input, NamedData, OneOrMany, Preferences } from "./options.js";

interface File extends NamedData {
  data: Uint8Array;
}

/** What errors call a module that has no name. */
export const MODULE = "<module>";

const encoder = new TextEncoder();

/** Unlike `instanceof`, this also knows the buffers of another realm, such as a frame or a test runner's sandbox. */
function isBuffer(value: unknown): value is ArrayBufferLike {
  return /ArrayBuffer\]$/.test(Object.prototype.toString.call(value));
}

function isData(value: unknown): value is Data {
  return typeof value === "string" || ArrayBuffer.isView(value) || isBuffer(value);
}

function bytesOf(data: Data, name: string): Uint8Array {
  if (typeof data === "string") return encoder.encode(data);
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  if (isBuffer(data)) return new Uint8Array(data);
  throw errorOf("bad-argument", `${name} must be a string, a typed array or an ArrayBuffer`);
}

/** `name` is for an input that has none. */
export function fileOf(input: Input, name: string): File {
  if (isData(input)) return { name, data: bytesOf(input, name) };
  return { ...input, name: input?.name ?? name, data: bytesOf(input?.data, name) };
}

export function optionalFile(input: Input | undefined, name: string): File | undefined {
  return input === undefined ? undefined : fileOf(input, name);
}

export function filesOf(inputs: OneOrMany<Input>, name: string): File[] {
  if (!Array.isArray(inputs)) return [fileOf(inputs as Input, name)];
  return inputs.map((input, at) => fileOf(input, `${name} ${at + 1}`));
}

export function listOf<T>(items: OneOrMany<T> | undefined): readonly T[] | undefined {
  return items === undefined || Array.isArray(items) ? (items as T[] | undefined) : [items as T];
}

/** An empty list of extensions allows none, where no list leaves the default. */
export function preferences({ allowExtension, avoidCapability }: Preferences): object {
  const [allowed, avoided] = [listOf(allowExtension), listOf(avoidCapability)];
  return {
    allowExtension: allowed?.length === 0 ? ["none"] : allowed,
    avoidCapability: avoided?.length === 0 ? undefined : avoided,
  };
}

export function namedFiles(files: Readonly<Record<string, Data>> = {}): File[] {
  return Object.entries(files).map(([name, data]) => ({ name, data: bytesOf(data, name) }));
}

/** The flags of `spirel opt`. `settings` are options that stand for flags. */
export function commandOf(flags: Flags, settings: Preferences = {}): object {
  const isLine = typeof flags === "string";
  return given({
    settings: spelled({ ...settings, ...preferences(settings) }, "-").map(([name, value]) => `--${name}=${value}`),
    line: isLine ? fileOf(flags, "<flags>") : undefined,
    flags: isLine ? undefined : (flags ?? null),
  });
}

/** An option that is `undefined` is not given. */
export function given(options: object): object {
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
}

/** Each option as its name, with `separator` between the words, and the text of its value. */
export function spelled(options: object, separator: string): [string, string][] {
  const spell = (name: string): string => name.replace(/[A-Z]|\d+/g, (start) => separator + start.toLowerCase());
  return Object.entries(given(options)).map(([name, value]) => [spell(name), String(value)]);
}
