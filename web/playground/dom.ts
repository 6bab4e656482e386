// Building elements. A string always becomes a text node, so nothing from a module or a link is ever read as markup.

export type Child = Node | string | false | undefined;

export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<Omit<HTMLElementTagNameMap[Tag], "innerHTML" | "outerHTML">> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  fill(element, ...children);
  return element;
}

export function fill(element: Element, ...children: Child[]): void {
  element.replaceChildren(...children.filter((child) => child !== false && child !== undefined));
}

/** The element of index.html with this id. */
export function byId<T extends HTMLElement>(id: string, type: new () => T): T {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no ${id}`);
  return element;
}

export function button(label: string, onclick: () => void, className = ""): HTMLButtonElement {
  return h("button", { type: "button", onclick, className }, label);
}

export function select(label: string, options: [string, string][], onchange: () => void): HTMLSelectElement {
  const choices = options.map(([value, text]) => h("option", { value }, text));
  return h("select", { ariaLabel: label, onchange }, ...choices);
}

export function note(text: string): HTMLElement {
  return h("p", { className: "note" }, text);
}

/** A region that scrolls, which the keyboard must be able to reach. */
export function scroller(label: string, className: string, ...children: Child[]): HTMLElement {
  return h("div", { className: `scroller ${className}`, tabIndex: 0, role: "group", ariaLabel: label }, ...children);
}

/** Laying out a long text takes the browser a long time. */
export function clipped(text: string, limit = 100_000): string {
  return text.length > limit ? `${text.slice(0, limit)}…` : text;
}

const MAX_ROWS = 500;

/** The first of `items`, and a note that counts the others. */
export function capped<T>(items: readonly T[], show: (item: T) => Node, more: (text: string) => Node = note): Node[] {
  const rest = items.length > MAX_ROWS ? [more(`and ${count(items.length - MAX_ROWS)} more`)] : [];
  return [...items.slice(0, MAX_ROWS).map(show), ...rest];
}

export type Cell = Child | number;

/** A table under a heading, or nothing if it has no rows. Numbers are aligned on the right. */
export function table(title: string, columns: string[], rows: Cell[][]): Child {
  if (rows.length === 0) return undefined;
  const className = (at: number): string => (rows.some((row) => typeof row[at] === "number") ? "number" : "");
  const classes = columns.map((_, at) => className(at));
  const content = (cell: Cell): Child =>
    typeof cell === "number" ? count(cell) : typeof cell === "string" ? clipped(cell, 500) : cell;
  const row = (cells: Cell[]): Node =>
    h("tr", {}, ...cells.map((cell, at) => h("td", { className: classes[at] }, content(cell))));
  const more = (text: string): Node => h("tr", {}, h("td", { colSpan: columns.length }, text));
  const heads = columns.map((name, at) => h("th", { scope: "col", className: classes[at] }, name));
  const body = h("table", {}, h("thead", {}, h("tr", {}, ...heads)), h("tbody", {}, ...capped(rows, row, more)));
  return h("section", {}, h("h3", {}, clipped(title, 200)), h("div", { className: "table" }, body));
}

export function code(text: string | undefined): Child {
  return text !== undefined && h("code", {}, clipped(text, 500));
}

/** A message of Spirel's, in which backticks enclose code. */
export function prose(text: string): Child[] {
  return clipped(text, 4000)
    .split(/`([^`]*)`/)
    .map((part, at) => (at % 2 === 1 ? h("code", {}, part) : part));
}

export function count(value: number): string {
  return value.toLocaleString("en");
}

export function plural(value: number, noun: string): string {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** The change in percent, with its sign. */
export function growth(before: number, after: number): HTMLElement {
  const percent = before === 0 ? 0 : (100 * Math.abs(after - before)) / before;
  const [sign, className] = after < before ? ["−", "good"] : after > before ? ["+", "warning"] : ["±", ""];
  return h("span", { className: `badge ${className}` }, `${sign}${percent.toFixed(percent < 10 ? 1 : 0)}%`);
}

export function download(name: string, contents: BlobPart): void {
  const href = URL.createObjectURL(new Blob([contents], { type: "application/octet-stream" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
