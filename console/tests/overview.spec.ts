import { cells, expect, goTo, logIn, look, run, test } from "./harness";

const CALLS = `
  CREATE TABLE calls (region text, wait int); INSERT INTO calls VALUES ('north', 10), ('south', 20);
  CREATE LIVE VIEW waits AS SELECT region, sum(wait) AS total FROM calls GROUP BY region`;

test("shows the server's own figures", async ({ page, weir }) => {
  await logIn(page, weir);
  const figures = (name: string) => page.getByRole("region", { name }).locator(".stat strong");
  await expect(page.getByText("No live views yet")).toBeVisible();
  await expect(page.getByText("No queries are running")).toBeVisible();
  await expect(page.getByRole("table", { name: "Nodes" })).toContainText("leader");
  await expect(figures("Latency")).toHaveText([/\d [µm]?s$/, /\d [µm]?s$/]);
  await expect(figures("Throughput").last()).toHaveText("0");
  await look(page, "overview-empty");

  await weir.sql(`CREATE STREAM events (n int); CREATE TABLE kept (n int);
    CREATE DATAFLOW keeper AS INSERT INTO kept SELECT n FROM events; ALTER DATAFLOW keeper PAUSE`);
  await weir.sql("INSERT INTO events SELECT generate_series(1, 420)");
  await expect(figures("Lag").last()).toHaveText("420");
  await expect(page.getByRole("row", { name: "keeper" })).toContainText("paused420 rows");
  await expect(figures("Memory")).toHaveText(/\d [KM]iB$/);
  await expect(async () => {
    await weir.sql("INSERT INTO kept SELECT generate_series(1, 1000)");
    expect(await figures("Throughput").last().innerText()).not.toBe("0");
  }).toPass();
});

test("cancels another connection's query", async ({ page, weir }) => {
  await weir.sql(CALLS);
  const sleeping = weir.sql("SELECT pg_sleep(3600) AS nap").catch(String);
  await logIn(page, weir);
  const row = page.getByRole("row", { name: "pg_sleep" });
  await row.scrollIntoViewIfNeeded();
  await look(page, "overview-active");
  await row.getByRole("button", { name: "Cancel" }).click();
  expect(await sleeping).toContain("57014");
  await expect(row).toBeHidden();
});

test("a live view's result follows it, in the editor and once pinned", async ({ page, weir }) => {
  await weir.sql(CALLS);
  await logIn(page, weir, "sql");
  const subscribed = page.waitForResponse((response) => response.url().includes("/v1/subscribe/") && response.ok());
  await run(page, "SELECT region, total FROM waits WHERE total > 15 ORDER BY total DESC -- the longest");
  await expect(cells(page)).toHaveText(["south", "20"]);
  await subscribed;
  await weir.sql("INSERT INTO calls VALUES ('north', 90)");
  await expect(cells(page)).toHaveText(["north", "100", "south", "20"]);
  await look(page, "sql-live");

  await page.getByRole("button", { name: "Pause updates" }).click();
  await weir.sql("DELETE FROM calls WHERE region = 'south'");
  await expect(page.getByText("Paused")).toBeVisible();
  await expect(cells(page)).toHaveCount(4);
  await page.getByRole("button", { name: "Resume updates" }).click();
  await expect(cells(page)).toHaveText(["north", "100"]);

  await page.getByRole("button", { name: "Pin" }).click();
  await page.getByLabel("Title").fill("Longest waits");
  await look(page, "sql-pin");
  await page.keyboard.press("Enter");
  await goTo(page, "Overview");
  await page.reload();
  const tile = page.getByRole("region", { name: "Longest waits" });
  await expect(cells(tile)).toHaveText(["north", "100"]);
  await weir.sql("INSERT INTO calls VALUES ('west', 50)");
  await expect(cells(tile)).toHaveText(["north", "100", "west", "50"]);
  await tile.getByRole("button", { name: "Show as a chart" }).click();
  await expect(tile.getByRole("figure")).toBeVisible();
  await look(page, "overview-pinned");

  await weir.sql("DROP LIVE VIEW waits");
  await expect(tile.getByRole("alert")).toContainText("42P01");
  await tile.getByRole("button", { name: "Settings" }).click();
  await page.getByRole("button", { name: "Unpin" }).click();
  await expect(page.getByText("Nothing is pinned")).toBeVisible();
});

test("a query that is run again cannot write", async ({ page, weir }) => {
  await weir.sql(`${CALLS}; CREATE TABLE visits (n int);
    CREATE FUNCTION visit() RETURNS int LANGUAGE sql AS 'INSERT INTO visits VALUES (1) RETURNING n'`);
  await logIn(page, weir, "sql");
  await run(page, "SELECT visit() FROM waits WHERE region = 'north'");
  await expect(page.getByRole("alert")).toContainText("25006");
  expect(await weir.sql("SELECT count(*) FROM visits")).toEqual([["1"]]);
});

test("more live tiles than a browser has connections all keep up", async ({ page, weir }) => {
  const views = Array.from(
    { length: 6 },
    (_, index) => `CREATE LIVE VIEW v${index} AS SELECT count(*) + ${index} AS n FROM calls`,
  );
  await weir.sql(`CREATE TABLE calls (n int); ${views.join(";")}`);
  await logIn(page, weir);
  const figures = page.locator(".tile-figure strong");
  await expect(figures).toHaveText(["0", "1", "2", "3", "4", "5"]);
  await page.waitForResponse((response) => response.url().includes("/v1/subscribe/"));
  await weir.sql("INSERT INTO calls SELECT generate_series(1, 10)");
  await expect(figures).toHaveText(["10", "11", "12", "13", "14", "15"]);
  await look(page, "overview-figures");

  await goTo(page, "SQL");
  await expect
    .poll(() => weir.sql("SELECT count(*) FROM pg_stat_activity WHERE state = 'active' AND query LIKE 'SUBSCRIBE%'"))
    .toEqual([["0"]]);
  const copies =
    "SELECT coalesce(sum(value), 0) FROM sys.metrics WHERE name = 'weir_statements_total' AND labels->>'kind' = 'copy'";
  expect(await weir.sql(copies), "subscriptions that were counted as statements").toEqual([["0"]]);
});
