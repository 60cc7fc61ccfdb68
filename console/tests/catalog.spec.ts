import { cells, expect, logIn, look, test } from "./harness";
import { box, expectText, nasty, NASTY, NASTY_TEXT, panel, SHOP } from "./shop";

test("finds an object, and reads its documentation and its profile", async ({ page, weir }) => {
  await logIn(page, weir, "catalog");
  await expect(page.getByText("No objects yet")).toBeVisible();
  await look(page, "catalog-empty");
  await page.setViewportSize({ width: 400, height: 800 });
  await expect(page.getByRole("link", { name: "Import a file" })).toBeVisible();
  await page.setViewportSize({ width: 1400, height: 860 });
  await weir.sql(SHOP);
  await page.reload();
  await expect(box(page, "reports.best")).toBeVisible();
  await look(page, "catalog-home");

  const list = page.getByRole("navigation", { name: "Objects" });
  await page.keyboard.press("/");
  await page.keyboard.type("JOINED");
  await expect(list.locator(".catalog-entry")).toHaveText(["customersjoined"]);
  await page.keyboard.press("Enter");
  await expect(panel(page, "About")).toContainText("Everyone who has ever ordered.");
  await expect(panel(page, "About")).toContainText("Rows200");
  await expect(panel(page, "Columns").getByRole("row", { name: "email" })).toContainText("Where receipts go.");
  await expect(panel(page, "Columns").getByRole("row", { name: "credit" })).toContainText("numeric(9,2)");
  await expect(panel(page, "Rights").getByRole("row", { name: "clerk" })).toContainText("select (id, name)");
  const rules = panel(page, "Keys, indexes and rules");
  for (const text of ["PRIMARY KEY (id)", "customers_by_region", "is_email(email)", "REFERENCES customers(id)"]) {
    await expect(rules).toContainText(text);
  }
  await expect(panel(page, "Definition")).toContainText("CREATE TABLE public.customers");
  await expect(cells(panel(page, "Sample")).nth(1)).toHaveText("Customer 1");
  await list.getByLabel("Search").clear();
  await look(page, "catalog-table");

  await page.getByRole("tab", { name: "Profile" }).click();
  await look(page, "catalog-profile-empty");
  await page.getByRole("button", { name: "Profile now" }).click();
  await expect(panel(page, "email")).toContainText("e-mail");
  await expect(panel(page, "region")).toContainText("40 (20%)");
  await expect(panel(page, "region")).toContainText("north80");
  await look(page, "catalog-profile");
  await panel(page, "email").getByRole("button", { name: "Open this expectation" }).click();
  await expect(page.getByRole("textbox", { name: "SQL editor" })).toContainText("CREATE EXPECTATION customers_email");
});

test("documents every kind of object", async ({ page, weir }) => {
  await weir.sql(`${SHOP}
    CREATE SEQUENCE tickets; CREATE TYPE mood AS ENUM ('calm'); CREATE DOMAIN code AS text CHECK (VALUE <> '');
    CREATE MATERIALIZED VIEW frozen AS SELECT 1 AS one; CREATE PROCEDURE rest(OUT n int) LANGUAGE sql AS 'SELECT 1';
    CREATE AGGREGATE added(int) (sfunc = int4pl, stype = int); CREATE MATCHER same ON customers (name);
    CREATE CONNECTION archive WITH (type = 'sqlite', url = 'archive.db', create = true);
    CREATE SINK copied FROM stock INTO CONNECTION archive;`);
  await logIn(page, weir, "catalog");
  const list = page.getByRole("navigation", { name: "Objects" });
  await expect(list.getByRole("link", { name: "tickets" })).toBeVisible();
  for (const entry of await list.locator(".catalog-entry").all()) {
    await entry.click();
    const name = await entry.locator("span").first().innerText();
    await expect(panel(page, "Definition")).toContainText(new RegExp(`CREATE [A-Z ]+ \\w+\\.${name}\\b`));
    await expect(page.getByRole("progressbar")).toHaveCount(0);
    await expect(page.getByRole("alert")).toHaveCount(0);
  }
  await expect(panel(page, "Definition")).toContainText("rate");
  await list.getByRole("link", { name: "reports", exact: true }).click();
  await panel(page, "Contents").getByRole("link", { name: "reports.best" }).click();
  await page.getByRole("button", { name: "Show 50 rows" }).click();
  await expect(panel(page, "Sample")).toContainText("It has no rows");
});

test("follows lineage from box to box, by object and by column", async ({ page, weir }) => {
  await weir.sql(`${SHOP} CREATE JOB fetching (STEP read AS IMPORT INTO customers FROM 'crm/*.csv')`);
  await logIn(page, weir, "catalog/public/sales/table/lineage");
  const titles = page.locator(".graph strong");
  await expect(titles).toHaveCount(5);
  await look(page, "catalog-lineage");
  await box(page, "reports.best").click();
  await expect(page.getByRole("heading", { name: "reports.best" })).toBeVisible();
  await expect(box(page, "crm/*.csv")).toBeVisible();

  for (const column of ["place", "sold"]) {
    await page.getByLabel("Column", { exact: true }).selectOption(column);
    const found = await weir.sql(`SELECT column_name || relation FROM upstream('reports.best', '${column}')`);
    const drawn = async () => (await page.locator(".graph-box[aria-current=false]").allTextContents()).sort();
    await expect.poll(drawn).toEqual(found.flat().sort());
  }
  await look(page, "catalog-lineage-column");
  await box(page, "amount").filter({ hasText: "orders" }).click();
  await expect(page.getByRole("heading", { name: "orders" })).toBeVisible();
  await expect(panel(page, "Nearest columns")).toContainText("fulfil step book");
  await page.getByLabel("Direction").selectOption("upstream");
  await expect(page.getByText("There is no lineage upstream")).toBeVisible();
});

test("shows a role only what it may read", async ({ page, weir }) => {
  await weir.sql(SHOP);
  await logIn(page, weir, "catalog/public/sales", "clerk");
  await expect(page.getByText("There is no such object")).toBeVisible();
  await expect(page.locator(".catalog-entry")).toHaveText(["customers", "fulfil"]);
  await page.getByRole("link", { name: "customers" }).click();
  await expect(page.getByRole("img", { name: "hidden from your role" })).toHaveCount(4);
  await expect(cells(panel(page, "Sample")).nth(3)).toHaveText("Customer 2");
  await page.getByRole("tab", { name: "Profile" }).click();
  await page.getByRole("button", { name: "Profile now" }).click();
  await expect(page.getByText("200 rows, 2 columns")).toBeVisible();
  await page.getByRole("tab", { name: "Lineage" }).click();
  await expect(page.getByText("There is no lineage here")).toBeVisible();
  await expect(page.getByRole("alert")).toHaveCount(0);
});

test("lets no view change anything when it is sampled", async ({ page, weir }) => {
  await weir.sql(`CREATE TABLE marks (n int);
    CREATE FUNCTION mark() RETURNS int LANGUAGE sql AS 'INSERT INTO marks VALUES (1) RETURNING n';
    CREATE VIEW marking AS SELECT mark()`);
  await logIn(page, weir, "catalog/public/marking");
  await page.getByRole("button", { name: "Show 50 rows" }).click();
  await expect(page.getByRole("alert")).toContainText("read-only");
  expect(await weir.sql("TABLE marks")).toEqual([]);
});

test("shows markup in names, comments and values as text", async ({ page, weir }) => {
  const table = `${nasty("s")}.${nasty("t")}`;
  await weir.sql(`CREATE SCHEMA ${nasty("s")}; CREATE TABLE ${table} (${nasty("c")} text DEFAULT ${NASTY_TEXT});
    COMMENT ON TABLE ${table} IS ${NASTY_TEXT}; INSERT INTO ${table} VALUES (DEFAULT), (DEFAULT);
    CREATE VIEW ${nasty("v")} AS TABLE ${table}`);
  await logIn(page, weir, "catalog");
  await page.locator(".catalog-entry", { hasText: `t${NASTY}` }).click();
  for (const name of ["About", "Columns", "Sample"]) await expectText(panel(page, name));
  await expect(panel(page, "Definition")).toContainText(table);
  await look(page, "catalog-hostile");
  await page.getByRole("tab", { name: "Profile" }).click();
  await page.getByRole("button", { name: "Profile now" }).click();
  await expectText(panel(page, `c${NASTY}`).locator(".catalog-shares").first());
  await page.getByRole("tab", { name: "Lineage" }).click();
  await box(page, `v${NASTY}`).click();
  await page.getByLabel("Column", { exact: true }).selectOption(`c${NASTY}`);
  await expect(box(page, `c${NASTY}`)).toHaveCount(2);
  await expectText(panel(page, "Nearest columns"));
});
