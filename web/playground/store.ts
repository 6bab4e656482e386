// Saved work. Each piece has an id of its own in IndexedDB, so opening a file, a link or a second tab overwrites nothing.

import { clear, createStore, get, getMany, keys, setMany } from "idb-keyval";
import { fromBase64, toBase64 } from "./base64.js";
import { restored, stored, type Work } from "./work.js";

export interface Summary {
  id: string;
  name: string;
  savedAt: number;
}

const database = createStore("spirel-playground", "work");

export function newId(): string {
  return crypto.getRandomValues(new BigUint64Array(1)).join();
}

/** The work that has been handed to IndexedDB, and is not yet written. */
let pending: { id: string; work: Work } | undefined;

export async function save(id: string, work: Work): Promise<void> {
  pending = { id, work };
  const summary: Summary = { id, name: work.name, savedAt: Date.now() };
  const entries: [string, object][] = [
    [`summary ${id}`, summary],
    [`work ${id}`, stored(work)],
  ];
  await setMany(entries, database);
  if (pending?.work === work) pending = undefined;
}

/** Leaving the page aborts a write to IndexedDB. This keeps the last edit in the storage that is written at once. */
export function stashPending(): void {
  if (!pending) return;
  const { id, work } = pending;
  settings.stash.set(JSON.stringify({ ...stored(work), id, binary: work.binary && toBase64(work.binary) }));
}

export async function saveStashed(): Promise<void> {
  const stash = settings.stash.get();
  if (!stash) return;
  const { id, binary, ...fields } = JSON.parse(stash);
  settings.stash.set("");
  await save(id, restored({ ...fields, binary: binary && fromBase64(binary) }));
}

export async function load(id: string): Promise<Work | undefined> {
  const record = await get(`work ${id}`, database);
  return record === undefined ? undefined : restored(record);
}

/** The newest comes first. */
export async function summaries(): Promise<Summary[]> {
  const wanted = (await keys<string>(database)).filter((key) => key.startsWith("summary "));
  const found = await getMany<Summary>(wanted, database);
  return found.filter((summary) => summary !== undefined).sort((a, b) => b.savedAt - a.savedAt);
}

export async function forgetAll(): Promise<void> {
  await clear(database);
}

/** A small setting. A browser may forbid all storage, and the page then goes on without. */
class Setting {
  constructor(
    private readonly storage: "localStorage" | "sessionStorage",
    private readonly key: string,
  ) {}

  get(): string {
    try {
      return window[this.storage].getItem(this.key) ?? "";
    } catch {
      return "";
    }
  }

  set(value: string): void {
    try {
      window[this.storage].setItem(this.key, value);
    } catch {
      // Saving the work fails too, and that is reported.
    }
  }
}

export const settings = {
  theme: new Setting("localStorage", "spirel theme"),
  /** The work on which the worker is busy. If the page finds it set as it starts, that work may have crashed the tab. */
  unfinished: new Setting("localStorage", "spirel unfinished"),
  stash: new Setting("localStorage", "spirel stash"),
  /** What this tab has open. */
  open: new Setting("sessionStorage", "spirel open"),
  /** The same, left by the last page of this tab if that made it, so that the next may overwrite it. */
  owned: new Setting("sessionStorage", "spirel owned"),
  view: new Setting("sessionStorage", "spirel view"),
};
