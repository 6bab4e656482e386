// The tabs of the right-hand pane, with the keys that WAI-ARIA gives a tab list.

import { button, byId, type Child, fill, h } from "./dom.js";
import type { View } from "./views/view.js";

export class Tabs {
  current: View;
  private readonly buttons: HTMLButtonElement[];
  private readonly panel = byId("panel", HTMLElement);
  /** Stands in for the current view while that has nothing to show. */
  private readonly message = h("div", { className: "message", hidden: true });

  constructor(
    readonly views: readonly [View, ...View[]],
    onChoose: () => void,
  ) {
    this.current = views[0];
    this.buttons = views.map((view) => {
      const tab = button(view.title, () => {
        this.choose(view.id);
        onChoose();
      });
      tab.setAttribute("aria-controls", this.panel.id);
      view.element.classList.add("view");
      return Object.assign(tab, { role: "tab", id: `tab-${view.id}` });
    });
    fill(this.panel, ...views.map((view) => view.element), this.message);
    const list = byId("tabs", HTMLElement);
    fill(list, ...this.buttons);
    list.onkeydown = (event) => {
      const at = views.indexOf(this.current);
      const next = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 }[event.key];
      if (next === undefined || event.altKey) return;
      event.preventDefault();
      const tab = this.buttons.at(next % views.length);
      tab?.focus();
      tab?.click();
    };
  }

  /** An id that no view has means the first. */
  choose(id: string): void {
    this.current = this.views.find((view) => view.id === id) ?? this.views[0];
    for (const tab of this.buttons) {
      const isCurrent = tab.id === `tab-${this.current.id}`;
      Object.assign(tab, { ariaSelected: `${isCurrent}`, tabIndex: isCurrent ? 0 : -1 });
    }
    this.panel.setAttribute("aria-labelledby", `tab-${this.current.id}`);
    this.cover();
  }

  /** Shows `children` in place of the view, or with none the view again. */
  cover(...children: Child[]): void {
    fill(this.message, ...children);
    this.message.hidden = children.length === 0;
    for (const view of this.views) view.element.hidden = view !== this.current || children.length > 0;
  }
}
