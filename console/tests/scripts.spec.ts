/** What the console works out from text alone. These need no browser and no server. */

import { expect, test } from "@playwright/test";
import { quoteName, quoteText, spellName } from "../src/api/quote";
import { percentile } from "../src/pages/overview/percentile";
import { ownTime, readPlan } from "../src/pages/sql/plan";
import { bytes, duration } from "../src/values/format";
import { parseTime } from "../src/values/result";
import { isRepeatable, statements, withoutSecrets } from "../src/values/statements";

test("a script is cut only at its statements' ends", () => {
  const parts = [
    String.raw`SELECT E'\';', 'a''; b', "c;"`,
    "SELECT /* a /* ; */ ; */ $x$ $$; $x$, a$b$",
    "CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; SELECT 2; END",
    "CREATE JOB j AS (a; b)",
    "SELECT 'open;",
  ];
  const script = parts.join(";; -- ;\n");
  expect(statements(script).map(({ from, to }) => script.slice(from, to))).toEqual(parts);
});

test("only one plain query is run again", () => {
  expect(["(SELECT 1)", "WITH a AS (TABLE t) SELECT 'delete' FROM a"].filter(isRepeatable)).toHaveLength(2);
  const others = [
    "SELECT 1; SELECT 2",
    "WITH a AS (DELETE FROM t RETURNING n) TABLE a",
    "SELECT 1 INTO t",
    "SELECT * FROM /*+ EVENT */ t",
    "CALL p()",
  ];
  expect(others.filter(isRepeatable)).toEqual([]);
});

test("credentials are not kept", () => {
  expect(
    withoutSecrets("SELECT 'a'; CREATE SECRET s AS $$b$$; CREATE CONNECTION c WITH (url = 'postgres://u:p@h')"),
  ).toBe("SELECT 'a'; CREATE SECRET s AS <not kept>; CREATE CONNECTION c WITH (url = <not kept>)");
});

test("names and text are quoted", () => {
  expect([quoteName('a"b', "c"), spellName("order", "Big", "plain"), quoteText("it's \\")]).toEqual([
    '"a""b"."c"',
    '"order"."Big".plain',
    "E'it''s \\\\'",
  ]);
});

test("a step's own time leaves out its inputs, over all their loops", () => {
  const { roots, summary } = readPlan([
    "Nested Loop  (rows=5) (actual time=10.000 rows=3 loops=1)",
    "  Engine: Row",
    "  ->  Seq Scan on a  (rows=3) (actual time=1.000 rows=3 loops=1)",
    "  SubPlan",
    "    ->  Seq Scan on b  (rows=1) (actual time=2.000 rows=4 loops=3)",
    "          Filter: (x = 1)",
    "Execution Time: 10.1 ms",
  ]);
  expect(roots.map(ownTime)).toEqual([3]);
  expect(roots[0]?.inputs[1]?.inputs).toMatchObject([
    { title: "Seq Scan on b", rows: 12, details: ["Filter: (x = 1)"] },
  ]);
  expect(summary).toEqual(["Execution Time: 10.1 ms"]);
});

test("percentiles come from cumulative buckets", () => {
  const buckets: [number, number][] = [
    [0.001, 20],
    [0.005, 80],
    [0.1, 98],
    [Infinity, 100],
  ];
  expect([0.1, 0.5, 0.99].map((fraction) => percentile(buckets, fraction))).toEqual([0.5, 3, 100]);
  expect(percentile([[Infinity, 0]], 0.5)).toBeNull();
});

test("figures and times are read and written", () => {
  expect([bytes(0), bytes(1536), duration(0.25), duration(61_000)]).toEqual(["0 B", "1.5 KiB", "250 µs", "1 min 1 s"]);
  expect(["1970-01-02", "1970-01-01 05:30:01.5+05:30", "infinity"].map(parseTime)).toEqual([86_400_000, 1500, NaN]);
});
