// Which piece of work is open, keeping it saved, and the menu of examples and saved work.

import { notify } from "./chrome.js";
import { byId, clipped, fill, h } from "./dom.js";
import { EXAMPLES, FIRST_EXAMPLE } from "./examples.js";
import { forgetAll, load, newId, save, settings, stashPending, summaries } from "./store.js";
import { BLANK, type Opened, type Work } from "./work.js";

const [NEW, FORGET] = ["new", "forget"];
/** A text of more characters is saved once the typing pauses, and not at each key. */
const LARGE = 1 << 18;

export class Shelf {
  id = "";
  /** An example, or what another tab may have open, gets a new id when it is first edited. */
  private isOwn = false;
  private unsaved?: { id: string; work: Work };
  private timer?: number;
  private readonly menu = byId("shelf", HTMLSelectElement);

  constructor(onOpen: (opened: Opened) => void) {
    this.menu.onchange = async () => {
      const id = this.menu.value;
      this.flush();
      if (id === NEW) return onOpen({ work: this.add(BLANK), view: "result" });
      const opened = id === FORGET ? await this.forget() : await this.take(id, false);
      if (opened) onOpen(opened);
      else await this.list();
    };
    document.addEventListener("visibilitychange", () => this.flush());
    // A duplicated tab starts with a copy of this one's settings, so they claim the work only between two pages.
    window.addEventListener("pageshow", ({ persisted }) => persisted && settings.owned.set(""));
    window.addEventListener("pagehide", () => {
      this.flush();
      stashPending();
      settings.owned.set(this.isOwn ? this.id : "");
    });
  }

  /** What this tab had open, or else the latest work, or else the first example. */
  async resume(): Promise<Opened> {
    const own = settings.open.get();
    const id = own || (await summaries().catch(() => []))[0]?.id;
    const opened = id ? await this.take(id, id === own && settings.owned.get() === id) : undefined;
    return opened ? { ...opened, view: settings.view.get() } : this.firstExample();
  }

  firstExample(): Opened {
    this.choose(FIRST_EXAMPLE.id, false);
    return FIRST_EXAMPLE;
  }

  isExample(): boolean {
    return EXAMPLES.some((example) => example.id === this.id);
  }

  /** Opens `work` as a new piece. */
  add(work: Work): Work {
    this.flush();
    this.isOwn = false;
    this.update(work);
    return work;
  }

  update(work: Work): void {
    const isNew = !this.isOwn;
    this.unsaved = { id: isNew ? newId() : this.id, work };
    const { id } = this.unsaved;
    clearTimeout(this.timer);
    if (isNew || work.text.length < LARGE) this.flush();
    else this.timer = window.setTimeout(() => this.flush(), 300);
    if (isNew) this.choose(id, true);
  }

  private flush(): void {
    if (!this.unsaved) return;
    save(this.unsaved.id, this.unsaved.work).catch((error) =>
      notify("error", `This browser did not save your work, so a reload would lose it: ${error}`),
    );
    this.unsaved = undefined;
  }

  private async take(id: string, isOwn: boolean): Promise<Opened | undefined> {
    try {
      const example = EXAMPLES.find((it) => it.id === id);
      const work = example?.work ?? (await load(id));
      if (work) this.choose(id, isOwn);
      return work && { work, view: example?.view ?? settings.view.get() };
    } catch (error) {
      notify("error", `The saved work cannot be opened: ${(error as Error).message}.`);
      return undefined;
    }
  }

  private async forget(): Promise<Opened | undefined> {
    if (!confirm("Delete all the work that is saved in this browser?")) return undefined;
    await forgetAll();
    return this.firstExample();
  }

  private choose(id: string, isOwn: boolean): void {
    [this.id, this.isOwn] = [id, isOwn];
    settings.open.set(id);
    settings.owned.set("");
    void this.list();
  }

  private async list(): Promise<void> {
    const option = (value: string, text: string): Node => h("option", { value }, text);
    const when = new Intl.DateTimeFormat(undefined, {
      month: "short",
      day: "numeric",
      hour: "numeric",
      minute: "2-digit",
    });
    const saved = (await summaries().catch(() => [])).map(({ id, name, savedAt }) =>
      option(id, `${clipped(name, 40)} · ${when.format(savedAt)}`),
    );
    fill(
      this.menu,
      h("optgroup", { label: "Examples" }, ...EXAMPLES.map(({ id, title }) => option(id, title))),
      h(
        "optgroup",
        { label: "Your work" },
        ...saved,
        option(NEW, "New, and empty"),
        saved.length > 0 && option(FORGET, "Delete all saved work…"),
      ),
    );
    this.menu.value = this.id;
  }
}
