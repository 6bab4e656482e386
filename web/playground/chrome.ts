// The parts of the page that know nothing of the work: notices, the theme, the divider and dropping a file.

import { button, byId, type Child, clipped, fill, h } from "./dom.js";
import { settings } from "./store.js";

let noticeTimer: number | undefined;

/** An error stays until it is dismissed or replaced, and so does a notice with something to use. */
export function notify(kind: "good" | "error", text: string, extra?: Child): void {
  const notice = byId("notice", HTMLElement);
  const dismiss = Object.assign(
    button("×", () => fill(notice), "quiet"),
    { ariaLabel: "Dismiss" },
  );
  fill(notice, h("div", { className: kind }, h("span", {}, clipped(text, 1000)), extra, dismiss));
  clearTimeout(noticeTimer);
  if (kind === "good" && !extra) noticeTimer = window.setTimeout(() => fill(notice), 6000);
}

/** The page follows the system until the user chooses the other theme. */
export function setUpTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const { dataset } = document.documentElement;
  dataset.theme = settings.theme.get();
  byId("theme", HTMLButtonElement).onclick = () => {
    const wantsDark = !(dataset.theme ? dataset.theme === "dark" : system.matches);
    dataset.theme = wantsDark === system.matches ? "" : wantsDark ? "dark" : "light";
    settings.theme.set(dataset.theme);
  };
}

export function setUpDivider(): void {
  const [divider, panes] = [byId("divider", HTMLElement), byId("panes", HTMLElement)];
  const move = (percent: number): void => {
    divider.ariaValueNow = `${Math.round(Math.min(80, Math.max(20, percent)))}`;
    panes.style.setProperty("--split", `${divider.ariaValueNow}%`);
  };
  divider.onpointerdown = (event) => {
    event.preventDefault();
    divider.setPointerCapture(event.pointerId);
  };
  divider.onpointermove = (event) => {
    if (divider.hasPointerCapture(event.pointerId)) move((100 * event.clientX) / panes.clientWidth);
  };
  divider.onkeydown = (event) =>
    move(Number(divider.ariaValueNow) + ({ ArrowLeft: -4, ArrowRight: 4 }[event.key] ?? 0));
}

/** Files may be dropped anywhere, or chosen with the button. */
export function onFiles(open: (files: File[]) => void): void {
  const picker = byId("picker", HTMLInputElement);
  byId("open", HTMLButtonElement).onclick = () => picker.click();
  picker.onchange = () => {
    open([...(picker.files ?? [])]);
    picker.value = "";
  };
  const hasFiles = (event: DragEvent): boolean => event.dataTransfer?.types.includes("Files") ?? false;
  const veil = byId("drop", HTMLElement);
  window.addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    veil.hidden = false;
  });
  veil.ondragleave = () => {
    veil.hidden = true;
  };
  window.addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    veil.hidden = true;
    open([...(event.dataTransfer?.files ?? [])]);
  });
}
