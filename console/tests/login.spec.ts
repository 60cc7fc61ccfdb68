import { cells, expect, goTo, logIn, look, PASSWORD, run, test } from "./harness";
import { serve, startDemo } from "./server";

test("a wrong password is refused, and the right one lasts until logging out", async ({ page, weir }) => {
  await page.goto(`${weir.url}/#/sql`);
  await page.getByLabel("Password").fill("wrong");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("alert")).toContainText("28P01");
  await look(page, "login");

  await page.getByLabel("Password").fill(PASSWORD);
  await page.keyboard.press("Enter");
  await expect(page.getByRole("heading", { name: "SQL" })).toBeVisible();
  await page.reload();
  await expect(page.getByRole("heading", { name: "SQL" })).toBeVisible();
  expect(await page.evaluate(() => document.cookie)).toBe("");

  await page.getByRole("button", { name: "Log out" }).click();
  await expect(page.getByRole("button", { name: "Log in" })).toBeVisible();
  expect(await page.evaluate(async () => (await fetch("/v1/session")).status)).toBe(401);
});

test("a session that ends asks for a login, and keeps the editor's text", async ({ page, weir }) => {
  await logIn(page, weir, "sql");
  await run(page, "SELECT 'first'");
  await expect(cells(page)).toHaveText(["first"]);
  await page.context().clearCookies();
  await page.keyboard.press("ControlOrMeta+Enter");
  await expect(page.getByRole("alert")).toContainText("Your session has ended");
  await page.getByLabel("Password").fill(PASSWORD);
  await page.keyboard.press("Enter");
  await expect(page.getByRole("textbox", { name: "SQL editor" })).toContainText("SELECT 'first'");
});

test("keys move between pages, and the theme is remembered", async ({ page, weir }) => {
  await logIn(page, weir);
  await page.keyboard.press("?");
  await expect(page.getByRole("dialog")).toContainText("Run the selection");
  await look(page, "shortcuts");
  await page.keyboard.press("Escape");
  await expect(page.getByRole("dialog")).toBeHidden();
  await page.keyboard.type("gs");
  await expect(page.getByRole("textbox", { name: "SQL editor" })).toBeFocused();
  await page.getByRole("button", { name: "Dark theme" }).click();
  await page.reload();
  await expect(page.locator("html")).toHaveAttribute("data-theme", "dark");
  await page.goto(`${weir.url}/#/%E0/nowhere`);
  await expect(page.getByText("There is no such page")).toBeVisible();
});

test("the demo's link logs in once, and opens on a live dashboard", async ({ page, browser }) => {
  const demo = await startDemo();
  try {
    await page.goto(demo.url);
    const waits = page.getByRole("region", { name: "waits", exact: true });
    await expect(cells(waits).first()).toHaveText("east");
    expect(page.url()).not.toContain("ticket");
    const calls = cells(waits).nth(1);
    await expect(calls).not.toHaveText(await calls.innerText());
    await expect(page.getByRole("region", { name: "call_analysis_view: avg_wait" }).locator("figcaption")).toHaveText(
      "eastnorthsouthwest",
    );
    await page.reload();
    await expect(waits).toBeVisible();
    await look(page, "overview-demo");

    const stranger = await browser.newPage();
    await stranger.goto(demo.url);
    await expect(stranger.getByRole("alert")).toBeVisible();
    await expect(stranger.getByRole("button", { name: "Log in" })).toBeVisible();
    await stranger.close();
  } finally {
    await page.close();
    await demo.stop();
  }
});

test("a role with few rights sees only what it may read", async ({ page, weir }) => {
  await weir.sql(`
    CREATE TABLE products (name text); INSERT INTO products VALUES ('Chai');
    CREATE TABLE salaries (amount int); INSERT INTO salaries VALUES (987654);
    CREATE LIVE VIEW payroll AS SELECT sum(amount) FROM salaries;
    CREATE LIVE VIEW stock AS SELECT count(*) FROM products;
    CREATE ROLE clerk LOGIN PASSWORD '${PASSWORD}'; GRANT SELECT ON products, stock TO clerk`);
  await logIn(page, weir, "sql");
  await run(page, "SELECT * FROM payroll");
  await page.getByRole("button", { name: "Pin" }).click();
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Log out" }).click();
  await expect(page.getByRole("button", { name: "Log in" })).toBeVisible();

  await logIn(page, weir, "overview", "clerk");
  await expect(page.getByRole("region", { name: "stock", exact: true })).toContainText("1count");
  await expect(page.getByRole("table", { name: "In the background" })).toContainText("stock");
  await expect(page.getByRole("table", { name: "Nodes" })).toBeVisible();
  await expect(page.getByRole("alert")).toHaveCount(0);
  await expect(page.locator("body")).not.toContainText(/payroll|salaries/);

  await goTo(page, "SQL");
  await expect(page.getByRole("complementary")).toContainText("products");
  await expect(page.locator("body")).not.toContainText(/payroll|salaries/);
  await run(page, "SELECT * FROM salaries");
  await expect(page.getByRole("alert")).toContainText("42501");
});

test("a page of another origin cannot act through the browser", async ({ page, context, weir }) => {
  await weir.sql("CREATE TABLE marks (n int); CREATE STREAM notes (n int)");
  await logIn(page, weir, "sql");
  // Another port is the same site, so the browser does send the cookie, and only the server's own check stands.
  const other = await serve((_, response) =>
    response.writeHead(200, { "Content-Type": "text/html" }).end("<p>Another origin</p>"),
  );
  const visitor = await context.newPage();
  await visitor.goto(other.url);
  const sql = JSON.stringify({ sql: "INSERT INTO marks VALUES (1)" });
  const outcomes = await visitor.evaluate(
    async ([url = "", sql]) => {
      const send = (path: string, init: RequestInit) =>
        fetch(url + path, { credentials: "include", ...init }).then(
          ({ type }) => type,
          () => "refused",
        );
      return [
        await send("/v1/sql", { method: "POST", body: sql, headers: { "Content-Type": "application/json" } }),
        await send("/v1/sql", { method: "POST", body: sql, mode: "no-cors" }),
        await send("/v1/import/marks", { method: "POST", body: "n\n2\n", mode: "no-cors" }),
        await send("/v1/streams/notes", { method: "POST", body: '{"n": 3}', mode: "no-cors" }),
        await send("/v1/session", { method: "DELETE" }),
        await send("/v1/session", {}),
      ];
    },
    [weir.url, sql],
  );
  expect(outcomes.filter((outcome) => outcome !== "refused" && outcome !== "opaque")).toEqual([]);

  const framed = visitor.waitForEvent("console", (message) => message.text().includes("frame-ancestors"));
  await visitor.evaluate(
    (src) => document.body.append(Object.assign(document.createElement("iframe"), { src })),
    weir.url,
  );
  await framed;

  const answer = visitor.waitForResponse(`${weir.url}/v1/import/marks`);
  await visitor.evaluate((action) => {
    const form = Object.assign(document.createElement("form"), { action, method: "post", enctype: "text/plain" });
    form.append(Object.assign(document.createElement("input"), { name: "n", value: "4" }));
    document.body.append(form);
    form.submit();
  }, `${weir.url}/v1/import/marks`);
  expect((await answer).status()).toBe(403);
  await visitor.waitForURL(`${weir.url}/v1/import/marks`);
  await visitor.close();
  await other.stop();

  // A link cannot carry a statement either.
  await page.goto(`${weir.url}/#/sql/${encodeURIComponent("INSERT INTO marks VALUES (5)")}`);
  await run(page, "SELECT (SELECT count(*) FROM marks), (SELECT count(*) FROM notes)");
  await expect(cells(page)).toHaveText(["0", "0"]);
});
