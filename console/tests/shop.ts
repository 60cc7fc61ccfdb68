/** Databases for the tests of the pages about objects. */

import type { Locator, Page } from "@playwright/test";
import { expect, HOSTILE, PASSWORD } from "./harness";

/** A little of everything. `clerk` may read two columns of `customers`, and watch `fulfil`. */
export const SHOP = `
  CREATE TABLE customers (id int PRIMARY KEY, name text NOT NULL, email text UNIQUE, region text, joined date DEFAULT current_date, credit numeric(9, 2));
  COMMENT ON TABLE customers IS 'Everyone who has ever ordered.';
  COMMENT ON COLUMN customers.email IS 'Where receipts go.';
  CREATE INDEX customers_by_region ON customers (region);
  CREATE TABLE stock (item text PRIMARY KEY, n int CHECK (n >= 0));
  CREATE TABLE sales (id int PRIMARY KEY, customer int REFERENCES customers, item text, amount int);
  CREATE TABLE reorders (item text, at_stock int);
  CREATE STREAM orders (id int, customer int, item text, amount int);
  COMMENT ON STREAM orders IS 'As the web shop sends them.';
  CREATE DATAFLOW fulfil (
    STREAM taken (item text, remaining int),
    STEP take ON orders FOR EACH ROW AS
      WITH changed AS (UPDATE stock SET n = n - NEW.amount WHERE item = NEW.item RETURNING *)
      INSERT INTO taken SELECT * FROM changed,
    STEP book ON orders AS INSERT INTO sales SELECT * FROM orders,
    STEP reorder ON taken AS INSERT INTO reorders SELECT item, min(remaining) FROM taken WHERE remaining < 5 GROUP BY item
  );
  CREATE LIVE VIEW by_region AS
    SELECT region, sum(amount) AS sold, count(*) AS orders FROM sales JOIN customers ON customers.id = customer GROUP BY region;
  CREATE SCHEMA reports;
  CREATE VIEW reports.best AS SELECT upper(region) AS place, sold FROM by_region ORDER BY sold DESC LIMIT 3;
  CREATE FUNCTION reports.gross(net numeric) RETURNS numeric LANGUAGE sql RETURN net * 1.2;
  CREATE FUNCTION reports.gross(net numeric, rate numeric) RETURNS numeric LANGUAGE sql RETURN net * rate;
  CREATE TABLE totals (item text, total int CHECK (total < 1000));
  CREATE JOB nightly (
    STEP clear AS TRUNCATE totals,
    STEP total AFTER clear AS INSERT INTO totals SELECT item, sum(amount) * current_setting('job.factor')::int FROM sales GROUP BY item,
    STEP stats AFTER total AS ANALYZE totals,
    STEP alarm ON FAILURE AS NOTIFY alarms
  ) WITH (job.factor = '1');
  CREATE EXPECTATION has_email ON customers CHECK (is_email(email)) ON VIOLATION REJECT;
  CREATE EXPECTATION sound_credit ON customers CHECK (credit >= 0);
  CREATE EXPECTATION some_amount ON sales CHECK (amount > 0);
  INSERT INTO customers (id, name, email, region, credit)
    SELECT n, 'Customer ' || n, CASE WHEN n > 200 THEN 'none ' || n ELSE 'user' || n || '@example.org' END,
      (ARRAY['north', 'north', 'south', 'east', NULL])[1 + n % 5], n * 2.5 - 10
    FROM generate_series(1, 204) n;
  INSERT INTO stock VALUES ('nut', 10), ('bolt', 100);
  CREATE USER clerk PASSWORD '${PASSWORD}';
  GRANT SELECT (id, name) ON customers TO clerk;
  GRANT SELECT ON DATAFLOW fulfil TO clerk;`;

/** Text that breaks out of a name, a string, a route and an element, wherever it is not escaped. */
export const NASTY = `${HOSTILE}"'/\\%`;
export const NASTY_TEXT = `'${NASTY.replace("'", "''")}'`;

/** A quoted name that starts with `prefix` and goes on with `NASTY`. */
export function nasty(prefix: string): string {
  return `"${prefix}${NASTY.replace('"', '""')}"`;
}

export function panel(page: Page, name: string): Locator {
  return page.getByRole("region", { name, exact: true });
}

/** The box of a graph that has this title. */
export function box(page: Page, title: string): Locator {
  return page.locator(".graph").getByTitle(title, { exact: true });
}

/** `within` shows the markup as text, and none of it has become an element anywhere. */
export async function expectText(within: Locator): Promise<void> {
  await expect(within).toContainText(NASTY);
  await expect(within.page().locator("main img, main b")).toHaveCount(0);
}
