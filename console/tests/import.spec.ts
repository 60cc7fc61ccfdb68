import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import { cells, expect, goTo, logIn, look, test } from "./harness";
import { expectText, NASTY, panel, SHOP } from "./shop";

/** As a German spreadsheet saves it, with a title, dates that read both ways, and a row that lacks a field. */
const MESSY = Buffer.from(
  [
    "Offene Aufträge",
    "",
    "Order No;Town;Zip;Amount;Due",
    "1;Köln;50667;1.234,50;01.02.2026",
    "2;Dresden;01067;NA;03.02.2026",
    "3;Gießen;35390;17,00",
    "4;München;80331;99,95;05.03.2026",
    "5;Lübeck;23552;2.000,00;11.12.2026",
  ].join("\r\n"),
  "latin1",
);

async function choose(page: Page, name: string, contents: Buffer | string) {
  await page
    .getByLabel("File", { exact: true })
    .setInputFiles({ name, mimeType: "text/plain", buffer: Buffer.from(contents) });
}

function option(page: Page, name: string) {
  return page.getByRole("combobox", { name, exact: true });
}

async function load(page: Page, intent: string) {
  await expect(page.getByRole("status")).toHaveText(intent);
  await page.getByRole("button", { name: "Load", exact: true }).click();
}

test("imports a messy file, and queries it", async ({ page, weir }) => {
  await logIn(page, weir, "import");
  await expect(page.getByText("Drop a file here")).toBeVisible();
  await look(page, "import-empty");
  const dataTransfer = await page.evaluateHandle(
    (bytes) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([new Uint8Array(bytes)], "Open Orders.csv"));
      return transfer;
    },
    [...MESSY],
  );
  await page.getByText("Drop a file here").dispatchEvent("drop", { dataTransfer });
  await expect(cells(page).nth(1)).toHaveText("Köln");
  await expect(option(page, "Delimiter")).toContainText("Semicolon (auto)");
  await expect(page.getByRole("alert")).toBeVisible();
  await expect(page.getByRole("button", { name: "Load", exact: true })).toBeDisabled();
  await look(page, "import-faulty");

  await page.getByRole("button", { name: "Dates are day first" }).click();
  await expect(option(page, "Dates").locator(":checked")).toHaveText("Day first");
  await option(page, "Bad rows").selectOption("Set aside");
  await option(page, "Type of order_no").selectOption("integer");
  await expect(panel(page, "Bad rows")).toContainText("line 6");
  await look(page, "import-preview");
  await load(page, "Creates open_orders with 4 rows, and sets 1 bad row aside");
  await expect(page.getByRole("status")).toHaveText("Loaded 4 rows into the new table open_orders");
  await expect(panel(page, "Rejected rows")).toContainText("3;Gießen;35390;17,00");
  await look(page, "import-done");
  expect(await weir.sql("SELECT DISTINCT pg_typeof(order_no)::text FROM open_orders")).toEqual([["integer"]]);
  await page.getByRole("button", { name: "Query" }).click();
  await expect(page.getByRole("textbox", { name: "SQL editor" })).toBeVisible();
  await expect(cells(page)).toContainText(["Köln", "50667", "1234.50", "2026-02-01", "01067"]);
});

test("corrects the encoding, the delimiter, the header and the table", async ({ page, weir }) => {
  await logIn(page, weir, "import");
  await choose(page, "towns.txt", Buffer.from("\xa3\xf3d\x9f#a,b\nKrak\xf3w#c,d\n", "latin1"));
  await expect(cells(page).first()).toBeVisible();
  await option(page, "Encoding").selectOption("windows-1250");
  await option(page, "Delimiter").selectOption("Other…");
  await page.getByLabel("Other delimiter").fill("##");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("alert")).toContainText("one ASCII character");
  await page.getByLabel("Other delimiter").fill("#");
  await page.keyboard.press("Enter");
  await option(page, "First row").selectOption("Data");
  await expect(cells(page)).toHaveText(["Łódź", "a,b", "Kraków", "c,d"]);
  await option(page, "Table").fill("Polish towns");
  await page.keyboard.press("Enter");
  await goTo(page, "Flows");
  await goTo(page, "Import");
  await load(page, "Creates Polish towns with 2 rows");
  await expect(panel(page, "Report")).toBeVisible();
  expect(await weir.sql('TABLE "Polish towns"')).toEqual([
    ["Łódź", "a,b"],
    ["Kraków", "c,d"],
  ]);
});

test("reads a workbook, and replaces a table's rows", async ({ page, weir }) => {
  await weir.sql(`CREATE TABLE stock (item text PRIMARY KEY, n int CHECK (n > 0)); INSERT INTO stock VALUES ('old', 1);
    COPY (SELECT * FROM (VALUES ('nut', 5, 'x'), ('bolt', -1, 'y')) v (item, n, shelf)) TO 'stock.xlsx' WITH (format xlsx, header)`);
  await logIn(page, weir, "import");
  await choose(page, "stock.xlsx", readFileSync(join(weir.files, "stock.xlsx")));
  await expect(page.getByRole("alert")).toContainText("shelf");
  await expect(option(page, "Delimiter")).toHaveCount(0);
  await option(page, "Sheet").selectOption({ index: 1 });
  await option(page, "Columns it lacks").selectOption("Leave out");
  await option(page, "Its rows").selectOption("Replace");
  await load(page, "Replaces all in stock with 2 rows");
  await page.getByRole("dialog").getByRole("button", { name: "Replace" }).click();
  await expect(page.getByRole("alert")).toContainText("23514");
  expect(await weir.sql("TABLE stock")).toEqual([["old", "1"]]);

  await option(page, "Bad rows").selectOption("Set aside");
  await load(page, "Replaces all in stock with 2 rows");
  await page.getByRole("dialog").getByRole("button", { name: "Replace" }).click();
  await page.getByRole("button", { name: "Open in Quality" }).click();
  await expect(page.getByText("1 to 1 of 1")).toBeVisible();
  expect(await weir.sql("TABLE stock")).toEqual([["nut", "5"]]);
});

test("shows a load's progress, and cancels it", async ({ page, weir }) => {
  await weir.sql(`CREATE TABLE slow (n int);
    CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(3600); RETURN NEW; END';
    CREATE TRIGGER stall BEFORE INSERT ON slow FOR EACH ROW EXECUTE FUNCTION stall()`);
  await logIn(page, weir, "import");
  await choose(page, "slow.csv", "n\n1\n");
  await load(page, "Adds 1 row to slow");
  await expect(page.getByRole("status")).toHaveText("Loading the rows");
  await look(page, "import-loading");
  await page.getByRole("button", { name: "Cancel" }).click();
  await expect(page.getByRole("alert")).toContainText("cancelled");
  // It waits for the load's lock.
  await weir.sql("DROP TABLE slow");
});

test("tells a role that it may not load", async ({ page, weir }) => {
  await weir.sql(`${SHOP} GRANT INSERT ON reorders TO clerk`);
  await logIn(page, weir, "import", "clerk");
  await choose(page, "mine.csv", "item,at_stock\nnut,1\n");
  await expect(page.getByRole("alert")).toContainText("permission denied");
  await option(page, "Table").fill("reorders");
  await page.keyboard.press("Enter");
  await load(page, "Adds 1 row to reorders");
  await expect(page.getByRole("status")).toHaveText("Loaded 1 row into reorders");
  await expect(page.getByRole("alert")).toHaveCount(0);
});

test("shows markup in a file and its name as text", async ({ page, weir }) => {
  await logIn(page, weir, "import");
  await choose(page, `${NASTY}.tsv`, `id\t${NASTY}\n1\t${NASTY}\n2\tb\n3\t${NASTY}\textra\n4\tc\n`);
  await expectText(page.locator(".import-file"));
  for (const name of ["Preview", "Bad rows", "Columns"]) await expectText(panel(page, name));
  await option(page, "Bad rows").selectOption("Set aside");
  await option(page, "Table").fill(NASTY);
  await page.keyboard.press("Enter");
  await look(page, "import-hostile");
  await load(page, `Creates ${NASTY} with 3 rows, and sets 1 bad row aside`);
  for (const name of ["Report", "Rejected rows", "The table now"]) await expectText(panel(page, name));
});
