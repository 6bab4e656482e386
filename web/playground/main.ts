// The playground's entry.

import { setUpDivider, setUpTheme } from "./chrome.js";
import { byId, fill, h, note } from "./dom.js";
import { Engine } from "./engine.js";
import { Playground } from "./playground.js";
import { BLANK } from "./work.js";

setUpTheme();
setUpDivider();
try {
  const engine = await Engine.load();
  const catalogue = await engine.on(BLANK, new AbortController().signal)("catalogue");
  await new Playground(engine, catalogue).start();
} catch (error) {
  const message = h("div", { className: "message" }, h("h2", {}, "Spirel could not be loaded"), note(`${error}`));
  fill(byId("panel", HTMLElement), message);
}
