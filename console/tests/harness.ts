/** `test` gives each test its own server, and fails it on any error in the page, breach of policy or request elsewhere. */

import { join } from "node:path";
import { test as base, expect, type Locator, type Page } from "@playwright/test";
import { PASSWORD, startServer, type Server } from "./server";

export { expect, PASSWORD };

/** Markup that opens a dialog or asks for a missing image if a page ever takes it for HTML. It has no quotes. */
export const HOSTILE = "<img src=x onerror=alert(1)><b>bold</b>";

export const test = base.extend<{ weir: Server }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  weir: async ({}, provide) => {
    const server = await startServer();
    await provide(server);
    await server.stop();
  },
  page: async ({ page }, provide) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
    page.on("dialog", (dialog) => {
      faults.push(`a dialog opened: ${dialog.message()}`);
      void dialog.dismiss();
    });
    page.on("request", (request) => {
      if (!/^(http:\/\/127\.0\.0\.1:|blob:|data:)/.test(request.url())) faults.push(`a request to ${request.url()}`);
    });
    // Chromium reports a breach of the content security policy here, and also each error that the API gives.
    page.on("console", (message) => {
      const isRefusal = message.text().startsWith("Failed to load resource") && message.location().url.includes("/v1/");
      if (message.type() === "error" && !isRefusal) faults.push(`${message.text()} (${message.location().url})`);
    });
    await provide(page);
    expect(faults).toEqual([]);
  },
});

/** Logs in through the form, and lands on a route such as `catalog/public/orders`. */
export async function logIn(page: Page, weir: Server, route = "overview", role = "weir"): Promise<void> {
  await page.goto(`${weir.url}/#/${route}`);
  await page.getByLabel("Role").fill(role);
  await page.getByLabel("Password").fill(PASSWORD);
  await page.getByRole("button", { name: "Log in" }).click();
  await expect(page.getByRole("navigation", { name: "Pages" })).toBeVisible();
}

export async function goTo(page: Page, title: string): Promise<void> {
  await page.getByRole("navigation", { name: "Pages" }).getByRole("link", { name: title }).click();
}

/** On the SQL page, replaces the editor's text. */
export async function write(page: Page, sql: string): Promise<void> {
  await page.getByRole("textbox", { name: "SQL editor" }).click();
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.insertText(sql);
}

/** On the SQL page, replaces the editor's text and runs all of it. */
export async function run(page: Page, sql: string): Promise<void> {
  await write(page, sql);
  await page.keyboard.press("ControlOrMeta+Shift+Enter");
}

export function cells(within: Page | Locator): Locator {
  return within.getByRole("gridcell");
}

/**
 * Checks that the page fits a narrow screen and a wide one. If `SCREENSHOTS` names a folder, it gets a picture of each, light
 * and dark.
 */
export async function look(page: Page, name: string): Promise<void> {
  const [folder, before] = [process.env.SCREENSHOTS, page.viewportSize()];
  for (const [size, width, height] of [
    ["wide", 1600, 900],
    ["narrow", 400, 800],
  ] as const) {
    await page.setViewportSize({ width, height });
    const overflow = () =>
      Math.max(...[...document.querySelectorAll("html, main, .page-body")].map((e) => e.scrollWidth - e.clientWidth));
    await expect.poll(() => page.evaluate(overflow), `${name} fits a ${size} screen`).toBe(0);
    for (const colorScheme of folder ? (["dark", "light"] as const) : []) {
      await page.emulateMedia({ colorScheme });
      await page.waitForTimeout(250);
      await page.screenshot({ path: join(folder ?? "", `${name}-${size}-${colorScheme}.png`) });
    }
  }
  if (before) await page.setViewportSize(before);
}
