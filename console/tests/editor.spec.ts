import type { Page } from "@playwright/test";
import { cells, expect, logIn, look, run, test, write } from "./harness";

const SHOP = `
  CREATE TABLE products (id int PRIMARY KEY, name text, "Unit price" numeric);
  INSERT INTO products VALUES (1, 'Chai', 18.5), (2, 'Tofu', 23.25), (3, 'Konbu', NULL);
  CREATE SCHEMA shop; CREATE TABLE shop.orders (id int, product int, quantity int);
  INSERT INTO shop.orders SELECT n, n % 3 + 1, n % 7 FROM generate_series(1, 3000) n`;

const editor = (page: Page) => page.getByRole("textbox", { name: "SQL editor" });

test("runs the statement at the cursor, the selection, or everything", async ({ page, weir }) => {
  await logIn(page, weir, "sql");
  await expect(page.getByText("No tables yet")).toBeVisible();
  await look(page, "sql-empty");
  await write(page, "SELECT 'a;b', $$c;$$; -- d;\nSELECT 1 + 2");
  await page.keyboard.press("ControlOrMeta+Enter");
  await expect(cells(page)).toHaveText(["3"]);
  await page.keyboard.press("ArrowUp");
  await page.getByRole("button", { name: "Run", exact: true }).click();
  await expect(cells(page)).toHaveText(["a;b", "c;"]);

  await editor(page).press("ControlOrMeta+End");
  for (const key of ["ArrowLeft", "ArrowLeft", "ArrowLeft", "Shift+Home", "ControlOrMeta+Enter"])
    await page.keyboard.press(key);
  await expect(cells(page)).toHaveText(["1"]);

  await run(
    page,
    "CREATE TABLE made (n int); DO $$BEGIN RAISE NOTICE 'halfway'; END$$; INSERT INTO made VALUES (7) RETURNING n",
  );
  await expect(cells(page)).toHaveText(["7"]);
  await expect(page.getByRole("list", { name: "Notices" })).toContainText("halfway");
  await expect(page.getByRole("complementary")).toContainText("made");
  await page.getByLabel("Statement").selectOption("1. CREATE TABLE");
  await expect(cells(page)).toHaveCount(0);
});

test("marks an error in its place, with its hint", async ({ page, weir }) => {
  await weir.sql(SHOP);
  await logIn(page, weir, "sql");
  await write(page, "SELECT 1;\n\nSELECT '😀😀', id,\n  nmae FROM products");
  for (const action of ["Run", "Explain", "Run all"]) {
    await page.getByRole("button", { name: action, exact: true }).click();
    await expect(page.getByRole("alert")).toContainText("42703");
    await expect(page.locator(".cm-fault")).toHaveText("nmae");
  }
  await run(page, "SELECT id, name,\n  upper(id) AS shouted\nFROM products;");
  await expect(page.locator(".cm-fault")).toHaveText("upper");
  await expect(page.locator(".cm-fault-note span")).toContainText(/./);
  await look(page, "sql-error");
  await editor(page).press("Space");
  await expect(page.locator(".cm-fault")).toHaveCount(0);
});

test("completes tables, columns, aliases and functions", async ({ page, weir }) => {
  await weir.sql(SHOP);
  await logIn(page, weir, "sql");
  await expect(page.getByRole("complementary")).toContainText("products");
  async function completes(before: string, after: string, option: string, expected: string) {
    await write(page, before + after);
    for (let left = after.length; left > 0; left--) await page.keyboard.press("ArrowLeft");
    await page.keyboard.press("Control+Space");
    await page.getByRole("option", { name: option }).first().click();
    await expect(editor(page)).toHaveText(expected);
  }
  await completes("SELECT * FROM ord", "", "orders", "SELECT * FROM shop.orders");
  await completes("SELECT * FROM sys.live", "", "live_views", "SELECT * FROM sys.live_views");
  await completes("SELECT uni", " FROM products", "Unit price", 'SELECT "Unit price" FROM products');
  await completes(
    "SELECT o.",
    " FROM products p, shop.orders o",
    "quantity",
    "SELECT o.quantity FROM products p, shop.orders o",
  );
  await completes("SELECT date_tr", "", "date_trunc", "SELECT date_trunc");

  await write(page, "SELECT * FROM ");
  await page.keyboard.type("prod");
  await expect(page.getByRole("option", { selected: true })).toContainText("products");
  await look(page, "sql-completion");
});

test("shows a plan as a tree, and takes back what Analyze wrote", async ({ page, weir }) => {
  await weir.sql(SHOP);
  await logIn(page, weir, "sql");
  await write(
    page,
    "SELECT p.name, sum(o.quantity)\nFROM shop.orders o JOIN products p ON p.id = o.product\nWHERE o.quantity > (SELECT min(id) FROM products)\nGROUP BY 1 ORDER BY 2",
  );
  await page.getByRole("button", { name: "Analyze" }).click();
  const plan = page.getByRole("table", { name: "Plan" });
  await expect(plan.getByRole("row", { name: /Seq Scan on orders/ })).toContainText("3,000");
  await expect(plan).toContainText("Own time");
  await look(page, "sql-plan");
  await plan.getByRole("button").first().click();
  await expect(plan.getByRole("row")).toHaveCount(2);

  await write(page, "DELETE FROM products");
  await page.getByRole("button", { name: "Analyze" }).click();
  await expect(plan).toContainText("Delete");
  await write(page, "SELECT 1; DELETE FROM products");
  await page.keyboard.press("ControlOrMeta+a");
  await page.getByRole("button", { name: "Explain" }).click();
  await expect(page.getByRole("alert")).toContainText("one statement");
  expect(await weir.sql("SELECT count(*) FROM products")).toEqual([["3"]]);
});

test("cancels a statement on the server", async ({ page, weir }) => {
  const sleepers = () =>
    weir.sql("SELECT count(*) FROM pg_stat_activity WHERE state = 'active' AND query LIKE 'SELECT pg_sleep%'");
  await logIn(page, weir, "sql");
  await run(page, "SELECT pg_sleep(3600)");
  await expect.poll(sleepers).toEqual([["1"]]);
  await page.getByRole("button", { name: "Cancel" }).click();
  await expect(page.getByRole("status")).toContainText("Cancelled");
  await expect.poll(sleepers).toEqual([["0"]]);
});

test("keeps tabs and history, but no password", async ({ page, weir }) => {
  await logIn(page, weir, "sql");
  await run(page, "SELECT 'earlier'");
  await expect(cells(page)).toHaveText(["earlier"]);
  await page.getByRole("button", { name: "New query" }).click();
  await run(page, "CREATE ROLE clerk LOGIN PASSWORD 'never-kept'");
  await expect(page.getByRole("region", { name: "Results" })).toContainText("CREATE ROLE");
  await page.getByRole("tab", { name: "Query 1" }).click();
  await expect(cells(page)).toHaveText(["earlier"]);

  await page.reload();
  await expect(editor(page)).toHaveText("SELECT 'earlier'");
  expect(await page.evaluate(() => JSON.stringify(localStorage))).not.toContain("never-kept");
  await page.getByRole("tab", { name: "Query 2" }).click();
  await expect(editor(page)).toHaveText("CREATE ROLE clerk LOGIN PASSWORD <not kept>");
  await page.getByRole("tab", { name: "History" }).click();
  await page.getByRole("button", { name: "earlier" }).click();
  await page.keyboard.press("ControlOrMeta+Enter");
  await expect(cells(page)).toHaveText(["earlier"]);
  await look(page, "sql-history");
});
