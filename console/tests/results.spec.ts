import { readFileSync } from "node:fs";
import type { Locator, Page } from "@playwright/test";
import { cells, expect, goTo, HOSTILE, logIn, look, run, test } from "./harness";
import { timeTasks } from "./timing";

const show = (page: Page, view: string) => page.getByRole("tab", { name: view }).click();
const clipboard = (page: Page) => page.evaluate(() => navigator.clipboard.readText());

async function downloaded(page: Page, format: string): Promise<string> {
  const download = page.waitForEvent("download");
  await page.getByRole("button", { name: `Download ${format}` }).click();
  return readFileSync(await (await download).path(), "utf8");
}

/** Points at a share of an element's width until its tooltip says this. */
async function expectTooltip(target: Locator, across: number, text: string | RegExp) {
  await expect(async () => {
    const { width = 0, height = 0 } = (await target.boundingBox()) ?? {};
    await target.hover({ position: { x: width * across, y: height / 2 + 1 } });
    await target.hover({ position: { x: width * across, y: height / 2 } });
    await expect(target.page().getByRole("tooltip")).toContainText(text, { timeout: 1000 });
  }).toPass();
}

test("the grid keeps values exact, and sorts, inspects, copies and downloads them", async ({ page, weir }) => {
  await logIn(page, weir, "sql");
  await run(
    page,
    `SELECT * FROM (VALUES
  (9007199254740993, 'NULL', true, '{"n": 12345678901234567890.123}'::jsonb),
  (9007199254740992, NULL, false, NULL),
  (-5, '=1+1', NULL, '[]'),
  (10, '', NULL, NULL)) AS v (n, note, ok, doc)`,
  );
  await expect(cells(page).first()).toHaveText("9007199254740993");
  await expect(cells(page).nth(1)).not.toHaveCSS("font-style", "italic");
  await expect(cells(page).nth(5)).toHaveCSS("font-style", "italic");

  await cells(page).nth(3).dblclick();
  await expect(page.getByRole("complementary", { name: "Cell" })).toContainText('"n": 12345678901234567890.123');
  await look(page, "sql-grid");
  for (const key of ["Escape", "Home", "Shift+ArrowRight", "Shift+ArrowDown", "ControlOrMeta+c"])
    await page.keyboard.press(key);
  await expect.poll(() => clipboard(page)).toBe("9007199254740993\tNULL\n9007199254740992\t");

  expect(await downloaded(page, "CSV")).toBe(
    `n,note,ok,doc\n9007199254740993,NULL,t,"{""n"": 12345678901234567890.123}"\n9007199254740992,,f,\n-5,'=1+1,,[]\n10,"",,\n`,
  );
  const json = await downloaded(page, "JSON");
  expect(json).toContain('{"n":9007199254740993,"note":"NULL","ok":true,"doc":{"n": 12345678901234567890.123}}');
  expect(JSON.parse(json)).toHaveLength(4);

  await page.getByTitle("Sort by n", { exact: true }).click();
  await expect(page.locator("[data-column='0']")).toHaveText(["-5", "10", "9007199254740992", "9007199254740993"]);
});

test("a wide result scrolls to its last column", async ({ page, weir }) => {
  await logIn(page, weir, "sql");
  await run(page, `SELECT ${Array.from({ length: 1500 }, (_, index) => `${index} AS c${index}`).join(", ")}`);
  await cells(page).first().click();
  await page.keyboard.press("End");
  await expect(page.getByRole("gridcell", { selected: true })).toHaveText("1499");
  await expect(page.getByRole("gridcell", { selected: true })).toBeInViewport();
  expect(await cells(page).count()).toBeLessThan(50);
});

test("charts a result by category and over time", async ({ page, weir }) => {
  await logIn(page, weir, "sql");
  await run(
    page,
    "SELECT * FROM (VALUES ('north', 120, 95), ('east', 80, 110), ('south', 45, 60)) AS v (region, sold, planned)",
  );
  await show(page, "Chart");
  const plot = page.locator(".u-over");
  await expect(page.locator("figcaption")).toHaveText("soldplanned");
  await expectTooltip(plot, 0.5, "eastsold80planned110");
  await look(page, "sql-bars");
  await page.getByRole("group", { name: "Values" }).getByRole("button", { name: "sold" }).click();
  await expectTooltip(plot, 0.9, /^southplanned60$/);

  await page.getByRole("button", { name: "New query" }).click();
  await run(
    page,
    `SELECT date '2026-01-01' + day AS day, region, round(100 + 30 * sin(day / 9.0 + length(region)) + day / 3) AS sold
FROM generate_series(0, 120) day, unnest(ARRAY['east', 'north', 'islands']) region`,
  );
  await show(page, "Chart");
  await expect(page.locator("figcaption")).toHaveText("eastislandsnorth");
  await expectTooltip(plot, 0.5, "2026-03-02east");
  await look(page, "sql-lines");
  for (const kind of ["Areas", "Points", "Bars"]) {
    await page.getByLabel("Kind of chart").selectOption(kind);
    await expectTooltip(plot, 0.5, "2026-03-02east");
  }
  await run(page, "SELECT 'no numbers'");
  await expect(page.getByText("Nothing to chart")).toBeVisible();
});

test("maps coordinates and GeoJSON", async ({ page, weir }) => {
  await logIn(page, weir, "sql");
  await run(
    page,
    `SELECT * FROM (VALUES ('Lisbon', 38.72, -9.14), ('Oslo', 59.91, 10.75), ('Athens', 37.98, 23.73),
  ('Dresden', 51.05, 13.74), ('Dublin', 53.35, -6.26), ('Nowhere', 123, NULL)) AS v (town, lat, lon)`,
  );
  await show(page, "Map");
  await expect(page.getByRole("img", { name: "Map of 5 rows" })).toHaveAttribute("aria-busy", "false");
  await expect(page.getByText("1 row has no valid place")).toBeVisible();
  await look(page, "sql-map");

  // The ring winds as RFC 7946 asks. The other rows are not GeoJSON.
  await run(
    page,
    `SELECT * FROM (VALUES ('plain', '{"type": "Polygon", "coordinates": [[[6, 48], [14, 48], [14, 54], [6, 54], [6, 48]]]}'::jsonb),
  ('broken', '{"type": "Polygon", "coordinates": [[1]]}'), ('other', '7')) AS v (zone, shape)`,
  );
  const map = page.getByRole("img", { name: "Map of 1 row" });
  await expectTooltip(map, 0.5, "zoneplain");
  await look(page, "sql-geojson");
  const picture = () => map.evaluate((canvas: HTMLCanvasElement) => canvas.toDataURL());
  const before = await picture();
  await page.getByRole("button", { name: "Zoom in" }).click();
  await expect.poll(picture).not.toBe(before);
  for (let step = 0; step < 12; step++) await map.press("ArrowLeft");
  await map.hover();
  await expect(page.getByRole("tooltip")).toBeHidden();
  await page.getByRole("button", { name: "Fit" }).click();
  await expectTooltip(map, 0.5, "zoneplain");
});

test("a million rows can be scrolled to their end", async ({ page, weir }) => {
  await weir.sql(`CREATE TABLE big AS SELECT n, md5(n::text) AS hash, n * 0.01 AS amount, timestamp '2026-01-01' + n * interval '1 s' AS at
    FROM generate_series(1, 1000000) n`);
  await logIn(page, weir, "sql");
  const stopTiming = await timeTasks(page, "loading");
  await run(page, "SELECT * FROM big");
  await expect(page.getByRole("status")).toHaveText(/^1,000,000 rows/, { timeout: 150_000 });
  await stopTiming();
  const grid = page.getByRole("grid");
  const stopTimingAgain = await timeTasks(page, "scrolling");
  await grid.evaluate(async (element) => {
    for (let frame = 1; frame <= 100; frame++) {
      element.scrollTop = (element.scrollHeight * frame) / 101;
      await new Promise(requestAnimationFrame);
    }
  });
  await stopTimingAgain();
  // Firefox's greatest height.
  expect(await grid.evaluate((element) => element.scrollHeight)).toBeLessThan(17_000_000);
  await grid.evaluate((element) => (element.scrollTop = element.scrollHeight));
  await expect(page.getByRole("gridcell", { name: "1000000", exact: true })).toBeInViewport({ ratio: 0.9 });
  expect(await cells(page).count()).toBeLessThan(400);
  await look(page, "sql-million");

  await grid.press("ControlOrMeta+End");
  for (let step = 0; step < 40; step++) await page.keyboard.press("ArrowUp");
  await expect(page.getByRole("gridcell", { selected: true })).toHaveText("999960");
  await expect(page.getByRole("gridcell", { selected: true })).toBeInViewport({ ratio: 0.9 });
  await show(page, "Chart");
  await expect(page.getByText("The first 50,000 of 1,000,000 rows")).toBeVisible();
});

test("markup in values, names, notices and errors stays text", async ({ page, weir }) => {
  const expectNoMarkup = () => expect(page.locator("main :is(img, b), .toasts :is(img, b)")).toHaveCount(0);
  await weir.sql(`
    CREATE TABLE t (label text, n int); INSERT INTO t VALUES ('${HOSTILE}', 1);
    CREATE LIVE VIEW "${HOSTILE}" AS SELECT label, sum(n) AS "${HOSTILE}", 50 AS lat, 10 AS lon FROM t GROUP BY label;
    CREATE FUNCTION marked() RETURNS int LANGUAGE sql AS 'SELECT 1'; COMMENT ON FUNCTION marked IS '${HOSTILE}'`);
  await logIn(page, weir, "sql");
  await page.getByRole("button", { name: `Query ${HOSTILE}` }).click();
  await expect(page.getByRole("columnheader").nth(1)).toContainText(HOSTILE);
  await cells(page).first().dblclick();
  await expect(page.getByRole("complementary", { name: "Cell" })).toContainText(HOSTILE);
  await expectNoMarkup();

  await show(page, "Map");
  await expectTooltip(page.getByRole("img", { name: "Map" }), 0.5, HOSTILE);
  await expectNoMarkup();
  await show(page, "Chart");
  await expect(page.locator("figcaption")).toContainText(HOSTILE);
  await expectTooltip(page.locator(".u-over"), 0.5, HOSTILE + HOSTILE);
  await expectNoMarkup();
  await page.getByRole("button", { name: "Pin" }).click();
  await page.keyboard.press("Enter");

  await page.getByRole("button", { name: "Explain" }).click();
  await expect(page.getByRole("table", { name: "Plan" })).toContainText(HOSTILE);
  await expectNoMarkup();
  await run(page, `SELECT '${HOSTILE}'::int`);
  await expect(page.locator(".cm-fault-note")).toContainText(HOSTILE);
  await expectNoMarkup();
  await run(
    page,
    `DO $$BEGIN RAISE NOTICE '${HOSTILE}'; RAISE '${HOSTILE}' USING HINT = '${HOSTILE}'; END$$; SELECT marke`,
  );
  await expect(page.getByRole("alert")).toContainText(`Hint: ${HOSTILE}`);
  await page.keyboard.press("Control+Space");
  await expect(page.locator(".cm-completionInfo")).toContainText(HOSTILE);
  await page.getByRole("tab", { name: "History" }).click();
  await expectNoMarkup();

  await goTo(page, "Overview");
  await expect(page.getByRole("region", { name: HOSTILE }).locator("figcaption")).toContainText(HOSTILE);
  await expect(page.getByRole("table", { name: "In the background" })).toContainText(HOSTILE);
  await expectNoMarkup();
  await look(page, "overview-hostile");
});
