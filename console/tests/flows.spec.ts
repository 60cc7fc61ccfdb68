import { expect, logIn, look, test } from "./harness";
import { box, expectText, nasty, NASTY, NASTY_TEXT, panel, SHOP } from "./shop";

const STATE = "SELECT state FROM sys.dataflows";

test("resumes a failed dataflow, and skips a batch", async ({ page, weir }) => {
  await weir.sql(SHOP);
  await weir.sql("INSERT INTO orders VALUES (1, 1, 'nut', 50)");
  await logIn(page, weir, "flows");
  await expect(box(page, "fulfil")).toContainText("failed");
  await box(page, "fulfil").click();
  await expect(page.getByRole("alert")).toContainText("violates check constraint");
  await expect(page.getByRole("alert")).toContainText('step "take", batch');
  await expect(box(page, "take")).toContainText("failed here");
  await expect(box(page, "taken")).toContainText("private stream");
  await look(page, "flows-failed");
  await box(page, "book").click();
  await expect(panel(page, "Step book")).toContainText("INSERT INTO sales");

  await weir.sql("UPDATE stock SET n = 60 WHERE item = 'nut'");
  await page.getByRole("button", { name: "Resume" }).click();
  await expect.poll(() => weir.sql("SELECT id FROM sales")).toEqual([["1"]]);
  await expect(page.getByRole("alert")).toHaveCount(0);

  await weir.sql("INSERT INTO orders VALUES (2, 1, 'nut', 500)");
  await page.getByRole("button", { name: "Skip the batch" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Skip" }).click();
  await expect(page.getByRole("button", { name: "Pause" })).toBeVisible();
  await page.getByRole("link", { name: "Rejected rows" }).click();
  await expect(page.getByRole("table", { name: "Rejected rows" }).locator("code")).toHaveText(["2,1,nut,500"]);
});

test("draws windows and timers, and tells of a batch that was skipped by itself", async ({ page, weir }) => {
  await weir.sql(`CREATE STREAM readings (n int); CREATE TABLE sums (n int CHECK (n > 0)); CREATE TABLE ticks (n bigint);
    CREATE DATAFLOW watch (
      WINDOW recent ON readings ROWS 3,
      STEP total ON recent AS INSERT INTO sums SELECT sum(n) FROM recent,
      STEP tick EVERY '1 hour' AS INSERT INTO ticks SELECT count(*) FROM sums
    ) WITH (on_error = 'skip')`);
  await weir.sql("INSERT INTO readings VALUES (-1)");
  await logIn(page, weir, "flows/public/watch");
  await expect(page.getByText("It last skipped rows")).toContainText("violates check constraint");
  await expect(page.locator(".graph strong")).toHaveCount(6);
  for (const [from, to] of [
    ["readings", "recent"],
    ["recent", "total"],
    ["total", "sums"],
    ["sums", "tick"],
  ] as const) {
    await expect(page.getByLabel(`From ${from} to ${to}`)).toBeAttached();
  }
  await look(page, "flows-window");
});

test("pauses and resumes each kind of flow, and shows lag and rates", async ({ page, weir }) => {
  await logIn(page, weir, "flows");
  await expect(page.getByText("There are no flows")).toBeVisible();
  await look(page, "flows-empty");
  await weir.sql(`${SHOP} CREATE MATCHER same_customer ON customers (name, email);
    CREATE CONNECTION archive WITH (type = 'sqlite', url = 'archive.db', create = true);
    CREATE SINK sales_out FROM sales INTO CONNECTION archive WITH (table = 'main.sales')`);
  await weir.sql("CALL sys.drain()");
  await weir.sql(
    "CREATE SOURCE sales_in FROM CONNECTION archive INTO archived WITH (table = 'main.sales', cursor = 'id')",
  );
  await page.reload();
  const row = (name: string) => page.getByRole("row", { name });
  const names = ["fulfil", "nightly", "sales_in", "sales_out", "same_customer"];
  for (const name of names) {
    await page.getByRole("button", { name: `Pause ${name}` }).click();
    await expect(row(name)).toContainText("paused");
  }
  await weir.sql("INSERT INTO orders VALUES (1, 1, 'bolt', 1), (2, 2, 'bolt', 1), (3, 3, 'bolt', 1)");
  await expect(row("fulfil")).toContainText("3 rows");
  await expect(box(page, "fulfil")).toContainText("paused · lag 3");
  for (const name of names.slice(1)) {
    await page.getByRole("button", { name: `Resume ${name}` }).click();
    await expect(row(name)).not.toContainText("paused");
  }
  await look(page, "flows-all");
  await page.getByRole("button", { name: "Resume fulfil" }).click();
  let id = 3;
  await expect(async () => {
    await weir.sql(`INSERT INTO orders VALUES (${++id}, 1, 'washer', 1)`);
    expect(await box(page, "fulfil").innerText()).toMatch(/[1-9][\d.]* rows\/s/);
  }).toPass();
  await box(page, "sales_out").click();
  await expect(box(page, "archive.main.sales")).toBeVisible();
  await expect(panel(page, "Details")).toContainText("Connectionarchive");
  await look(page, "flows-sink");
});

test("runs a job with a parameter, sees where it failed, and finishes the run", async ({ page, weir }) => {
  await weir.sql(`${SHOP} INSERT INTO sales VALUES (1, 1, 'nut', 20)`);
  await logIn(page, weir, "flows/public/nightly");
  await expect(panel(page, "Runs")).toContainText("It has not run yet");
  for (const [run, factor] of ["", "100"].entries()) {
    await page.getByRole("button", { name: "Run", exact: true }).click();
    await page.getByLabel("factor").fill(factor);
    await page.keyboard.press("Enter");
    await expect(panel(page, `Run ${run + 1}`)).toContainText("stats");
  }
  await expect(panel(page, "Run 2").getByRole("row", { name: /^total/ })).toContainText("23514");
  await expect(box(page, "stats")).toContainText("skipped");
  await look(page, "flows-job");
  await weir.sql("UPDATE sales SET amount = 2");
  await page.getByRole("button", { name: "Finish run" }).click();
  await expect(box(page, "stats")).toContainText("done");
  expect(await weir.sql("TABLE totals")).toEqual([["nut", "200"]]);
  await panel(page, "Runs").getByRole("cell", { name: "1", exact: true }).click();
  await expect(panel(page, "Run 1").getByRole("row", { name: "alarm" })).toContainText("skipped");
  await expect(panel(page, "Runs").locator(".badge")).toHaveText(["done", "done"]);
});

test("lets a role watch what it may not pause", async ({ page, weir }) => {
  await weir.sql(SHOP);
  await logIn(page, weir, "flows", "clerk");
  await expect(page.locator(".graph strong")).toHaveText(["fulfil"]);
  await page.getByRole("button", { name: "Pause fulfil" }).click();
  await expect(page.getByRole("alert")).toContainText("42501");
  expect(await weir.sql(STATE)).toEqual([["running"]]);
  await box(page, "fulfil").click();
  await expect(box(page, "take")).toBeVisible();
});

test("shows markup in names and errors as text", async ({ page, weir }) => {
  await weir.sql(`CREATE STREAM ${nasty("s")} (v text); CREATE TABLE ${nasty("t")} (n int);
    CREATE DATAFLOW ${nasty("d")} (STEP ${nasty("p")} ON ${nasty("s")} AS INSERT INTO ${nasty("t")} SELECT v::int FROM ${nasty("s")})`);
  await weir.sql(`INSERT INTO ${nasty("s")} VALUES (${NASTY_TEXT})`);
  await logIn(page, weir, "flows");
  await expectText(box(page, `s${NASTY}`));
  await expectText(page.getByRole("cell", { name: "invalid input" }));
  await look(page, "flows-hostile");
  await box(page, `d${NASTY}`).click();
  await expectText(page.getByRole("alert"));
  await expectText(box(page, `p${NASTY}`));
  await page.getByRole("button", { name: "Skip the batch" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Skip" }).click();
  await expect.poll(() => weir.sql(STATE)).toEqual([["running"]]);
});
