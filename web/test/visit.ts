// A user's visit to the playground, in a browser profile of its own.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, type TestContext } from "node:test";
import { deflateSync } from "node:zlib";
import type { BrowserContextOptions, Page } from "playwright-core";
import { PLAYGROUND } from "../scripts/paths.js";
import { serve } from "../scripts/server.js";
import { launch } from "./browser.js";

const [server, browser] = await Promise.all([serve(PLAYGROUND, 0), launch()]);
after(() => Promise.all([server.stop(), browser.close()]));

export const HOME = server.url;

export function linkWith(fields: object): string {
  const work = {
    format: 1,
    name: "linked",
    text: "",
    flags: "-O",
    target: "",
    rules: "",
    job: "",
    size: 32,
    ...fields,
  };
  return `${HOME}#work=${deflateSync(JSON.stringify(work)).toString("base64url")}`;
}

export class Visit {
  constructor(readonly page: Page) {}

  /** The test fails if the page throws, logs an error, or asks for anything but its own files. */
  static async start(test: TestContext, url = HOME, options: BrowserContextOptions = {}): Promise<Visit> {
    const permissions = ["clipboard-read", "clipboard-write"];
    const context = await browser.newContext({ viewport: { width: 1400, height: 900 }, permissions, ...options });
    context.setDefaultTimeout(120_000);
    const faults: string[] = [];
    context.on("weberror", (error) => faults.push(`${error.error().stack}`));
    context.on("console", (message) => ["error", "warning"].includes(message.type()) && faults.push(message.text()));
    context.on("request", (request) => {
      const file = request.url().replace(HOME, "").replace(/#.*/, "");
      const isOwn = /^(|main\.js|worker\.js|style\.css|icon\.svg|spirel\.wasm|(blob|data):.*)$/.test(file);
      if (!isOwn || request.method() !== "GET") faults.push(`it asked for ${request.url()}`);
    });
    test.after(async () => {
      await context.close();
      assert.deepEqual(faults, []);
    });
    const visit = new Visit(await context.newPage());
    await visit.page.goto(url);
    return visit;
  }

  async settle(): Promise<void> {
    await this.page.locator('#panel[aria-busy="false"]').waitFor();
  }

  /** Waits until the element's text matches. */
  async see(selector: string, hasText: string | RegExp): Promise<void> {
    await this.page.locator(selector).filter({ hasText, visible: true }).first().waitFor();
  }

  async view(name: string): Promise<string> {
    await this.page.getByRole("tab", { name }).click();
    await this.settle();
    return this.page.locator("#panel").innerText();
  }

  editor(name: string) {
    return this.page.getByRole("textbox", { name, exact: true });
  }

  async type(name: string, text: string): Promise<void> {
    await this.editor(name).focus();
    await this.page.keyboard.press("ControlOrMeta+a");
    await this.page.keyboard.insertText(text);
  }

  async drop(name: string, bytes: Uint8Array): Promise<void> {
    const transfer = await this.page.evaluateHandle(
      ([name, bytes]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([new Uint8Array(bytes)], name));
        return transfer;
      },
      [name, [...bytes]] as const,
    );
    await this.editor("Input").dispatchEvent("drop", { dataTransfer: transfer });
  }

  async download(): Promise<{ name: string; bytes: Buffer }> {
    const started = this.page.waitForEvent("download");
    await this.page.getByRole("button", { name: "Download result" }).click();
    const file = await started;
    return { name: file.suggestedFilename(), bytes: readFileSync(await file.path()) };
  }

  async copyLink(): Promise<string> {
    await this.page.getByRole("button", { name: "Copy link" }).click();
    await this.see("#notice", "Link copied");
    return this.page.evaluate(() => navigator.clipboard.readText());
  }
}
