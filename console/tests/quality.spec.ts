import { differences } from "../src/pages/quality/differences";
import { cells, expect, logIn, look, test } from "./harness";
import { box, expectText, nasty, NASTY_TEXT, panel, SHOP } from "./shop";

/** Keys that a double would round, and names that are alike while the addresses are not. */
const PEOPLE = `
  CREATE TABLE people (id bigint PRIMARY KEY, name text, email text, note text);
  INSERT INTO people VALUES
    (9007199254740993, 'Jon Smith', 'js@example.org', 'by phone'), (9007199254740995, 'John Smith', 'boss@example.com', NULL),
    (3, 'Mariana Okafor', 'mo@example.net', NULL), (4, 'Marianna Okafor', 'shop@example.org', NULL),
    (5, 'Wen Halvorsen', 'wen@example.net', NULL), (6, 'Wen Halvorson', 'post@example.com', NULL);
  CREATE MATCHER same_person ON people (name AS person_name, email AS email);`;
const DECIDED = "SELECT left_key, right_key, decision FROM sys.matcher_decisions";

test("shows expectations, the rows that break one, and what they affect", async ({ page, weir }) => {
  await logIn(page, weir, "quality");
  await expect(page.getByText("There are no expectations")).toBeVisible();
  await look(page, "quality-empty");
  await weir.sql(SHOP);
  await page.reload();
  await expect(page.getByRole("row", { name: "has_email" }).getByRole("cell")).toContainText([
    "reject",
    "204",
    "4",
    "98%",
  ]);
  await page.getByRole("cell", { name: "sound_credit" }).click();
  await page.getByRole("button", { name: "Find them" }).click();
  await expect(cells(page).filter({ hasText: "Customer" })).toHaveText(["Customer 1", "Customer 2", "Customer 3"]);
  await expect(box(page, "reports.best")).toBeVisible();
  await look(page, "quality-expectations");

  // The last bar is this hour's, or else the one before it.
  const chart = page.getByRole("figure", { name: "Violations" }).locator(".u-over");
  let tries = 0;
  await expect(async () => {
    const width = (await chart.boundingBox())?.width ?? 0;
    await chart.hover({ position: { x: (width * (23.5 - (tries++ % 2))) / 24, y: 20 } });
    await expect(page.getByRole("tooltip")).toContainText("Violations3", { timeout: 1000 });
  }).toPass();
});

test("filters, inspects and deletes rejected rows", async ({ page, weir }) => {
  await logIn(page, weir, "quality/rejects");
  await expect(page.getByText("There are no rejected rows")).toBeVisible();
  await weir.sql(`${SHOP} CREATE EXPECTATION few ON reorders CHECK (at_stock < 0) ON VIOLATION REJECT;
    INSERT INTO reorders SELECT 'twin', 7 FROM generate_series(1, 120)`);
  await page.reload();
  await expect(page.getByText("1 to 100 of 124")).toBeVisible();
  await look(page, "quality-rejects");
  await page.getByRole("button", { name: "Older rows" }).click();
  await expect(page.getByText("101 to 124 of 124")).toBeVisible();

  await page.getByLabel("Target").selectOption({ label: "reorders (120)" });
  await expect(page.getByText("1 to 100 of 120")).toBeVisible();
  for (const index of [0, 2]) await page.getByRole("checkbox").nth(index).check();
  await page.getByRole("button", { name: "Delete 2" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
  await expect(page.getByText("1 to 100 of 118")).toBeVisible();
  // A row that comes after the list was read is not one of "all".
  await weir.sql("INSERT INTO reorders VALUES ('late', 1)");
  await page.getByRole("button", { name: "Delete all" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
  await expect(page.getByRole("table").locator("code")).toHaveText(["late,1"]);

  await page.getByLabel("Target").selectOption("");
  await expect(page.getByText("1 to 5 of 5")).toBeVisible();
  await page.getByLabel("Search rows").fill("NONE 203");
  await expect(page.getByText("1 to 1 of 1")).toBeVisible();
  await page.getByRole("cell", { name: "has_email" }).click();
  await expect(page.getByRole("dialog").locator("pre")).toContainText("203,Customer 203,none 203");
  await look(page, "quality-reject");
  await page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
  await expect(page.getByText("Nothing matches")).toBeVisible();
  expect(await weir.sql("SELECT count(*) FROM sys.rejects")).toEqual([["4"]]);
});

test("decides doubtful matches by keyboard, and takes decisions back", async ({ page, weir }) => {
  await weir.sql(PEOPLE);
  await logIn(page, weir, "quality/matches");
  const [status, keys] = [page.getByRole("status"), page.getByRole("row", { name: /^id / }).getByRole("cell")];
  const pairs = await weir.sql("SELECT left_key, right_key FROM doubtful_matches('same_person')");
  const [first = [], second = [], third = []] = pairs as string[][];
  async function answer(pair: string[], key: string, then: string) {
    await expect(keys).toHaveText(["id", ...pair, ""]);
    await page.keyboard.press(key);
    await expect(status).toHaveText(then);
  }
  await expect(status).toHaveText("3 to decide");
  await expect(page.getByRole("row", { name: /^name / })).toContainText("+");
  await expect(page.getByRole("row", { name: /^email / })).toContainText("−");
  await expect(
    page
      .getByRole("row", { name: /^name / })
      .locator("mark")
      .first(),
  ).toHaveText(/^.$/);
  await answer(first, "y", "2 to decide");
  await look(page, "quality-matches");
  await answer(second, "k", "1 to decide, 1 skipped");
  await answer(third, "n", "0 to decide, 1 skipped");
  await expect(page.getByText("No pair is left")).toBeVisible();
  expect(await weir.sql(DECIDED)).toEqual([
    [...first, "match"],
    [...third, "separate"],
  ]);

  await page.keyboard.press("u");
  await expect(status).toHaveText("1 to decide, 1 skipped");
  expect(await weir.sql(DECIDED)).toEqual([[...first, "match"]]);
  await answer(third, "u", "2 to decide");
  await expect(keys).toHaveText(["id", ...second, ""]);
  await page.getByRole("button", { name: "Forget this decision" }).click();
  await expect(status).toHaveText("3 to decide");
  expect(await weir.sql(DECIDED)).toEqual([]);
});

test("marks what differs between two values", () => {
  const marked = (left: string, right: string) =>
    differences(left, right).map((side) => side.map(({ text, differs }) => (differs ? `[${text}]` : text)).join(""));
  expect(marked("Jon Smyth", "John Smith")).toEqual(["Jon Sm[y]th", "Jo[h]n Sm[i]th"]);
  expect(marked("Leeds", "Porto")).toEqual(["[Leeds]", "[Porto]"]);
  expect(marked("", "a")).toEqual(["", "[a]"]);
  expect(marked("ok 👍🏽", "ok 👍🏿")).toEqual(["ok [👍🏽]", "ok [👍🏿]"]);
});

test("lets a role see what it may neither delete nor decide", async ({ page, weir }) => {
  await weir.sql(SHOP + PEOPLE);
  await logIn(page, weir, "quality/rejects", "clerk");
  await expect(page.getByText("There are no rejected rows")).toBeVisible();
  await page.getByRole("tab", { name: "Doubtful matches" }).click();
  await expect(page.getByText("There are no matchers")).toBeVisible();

  await weir.sql("GRANT SELECT ON customers, same_person TO clerk; GRANT SELECT (id, name, email) ON people TO clerk");
  await page.reload();
  await expect(page.getByRole("table", { name: "The two rows" }).locator("td:first-child")).toHaveText([
    "id",
    "name",
    "email",
  ]);
  await page.keyboard.press("y");
  await expect(page.getByRole("alert")).toContainText("42501");
  await expect(page.getByRole("status")).toHaveText("3 to decide");
  await page.getByRole("tab", { name: "Rejected rows" }).click();
  await page.getByRole("button", { name: "Delete all" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
  await expect(page.getByText("0 of 4 rows deleted")).toBeVisible();
});

test("shows markup in rules, rejects and matches as text", async ({ page, weir }) => {
  await weir.sql(`CREATE TABLE ${nasty("t")} (${nasty("k")} text PRIMARY KEY, name text, email text);
    CREATE EXPECTATION ${nasty("e")} ON ${nasty("t")} CHECK (CASE WHEN email IS NULL THEN name::int > 0 ELSE false END);
    INSERT INTO ${nasty("t")} VALUES (${NASTY_TEXT}, 'Jon Smith', 'js@example.org'), ('b', 'John Smith', 'boss@example.com');
    ALTER EXPECTATION ${nasty("e")} ON VIOLATION REJECT; INSERT INTO ${nasty("t")} VALUES ('c', ${NASTY_TEXT});
    CREATE MATCHER ${nasty("m")} ON ${nasty("t")} (name AS person_name, email AS email)`);
  await logIn(page, weir, "quality");
  await page.locator(".quality-name").click();
  await page.getByRole("button", { name: "Find them" }).click();
  await expectText(page.getByRole("grid"));
  await expectText(panel(page, "What it affects"));
  await page.getByRole("tab", { name: "Rejected rows" }).click();
  await page.locator(".quality-reason").click();
  await expectText(page.getByRole("dialog").locator(".object-bad"));
  await page.keyboard.press("Escape");
  await page.getByRole("tab", { name: "Doubtful matches" }).click();
  await expectText(page.getByRole("table", { name: "The two rows" }));
  await page.keyboard.press("y");
  await expectText(panel(page, "Latest decisions"));
});
