/** The counts of one expectation, or of all, over time. */

import { useState } from "react";
import { useQuery } from "../../api/polling";
import { Chart } from "../../components/chart/Chart";
import { Panel } from "../../components/layout";
import { Await } from "../../components/states";
import { Tabs } from "../../components/Tabs";
import { count } from "../../values/format";

export const EVERY = 5000;

/** The id is in hours. */
const SPANS = [
  { id: 24, label: "24 h" },
  { id: 24 * 7, label: "7 days" },
  { id: 24 * 90, label: "90 days" },
];

/** A row for each step of `$2` seconds in the last `$1` hours, by the server's clock. */
const HISTORY = `
  SELECT (step * $2::int8 * 1000)::float8 AS time, coalesce(checked, 0) AS checked, coalesce(violated, 0) AS violated
  FROM generate_series((extract(epoch FROM now())::int8 - $1::int8 * 3600) / $2::int8 + 1, extract(epoch FROM now())::int8 / $2::int8) step
  LEFT JOIN (
    SELECT extract(epoch FROM hour)::int8 / $2::int8 AS step, sum(checked) AS checked, sum(violated) AS violated
    FROM sys.expectation_history WHERE $3::text IS NULL OR (schema = $3 AND name = $4) GROUP BY 1
  ) counts USING (step) ORDER BY step`;

export function History({ expectation }: { expectation?: { schema: string; name: string } }) {
  const [hours, setHours] = useState(24);
  const byDay = hours > 24 * 7;
  const params = [hours, byDay ? 86_400 : 3600, expectation?.schema ?? null, expectation?.name ?? null];
  const loaded = useQuery<{ time: number; checked: number; violated: number }>(HISTORY, params, EVERY);
  return (
    <Panel
      title={expectation ? `History of ${expectation.name}` : "History"}
      actions={<Tabs label="Span" tabs={SPANS} current={hours} onChange={setHours} />}
      className="quality-history"
    >
      <Await loaded={loaded}>
        {(rows) => {
          const x = { kind: "time" as const, values: rows.map(({ time }) => time), utc: byDay };
          const chart = (name: string, field: "checked" | "violated", color: string) => (
            <div>
              <h3>{`${name} by the ${byDay ? "day" : "hour"}`}</h3>
              <Chart
                label={name}
                kind="bar"
                x={x}
                series={[{ name, color, values: rows.map((row) => row[field]) }]}
                format={count}
                height={150}
              />
            </div>
          );
          return (
            <div className="columns">
              {chart("Violations", "violated", "--bad")}
              {chart("Checks", "checked", "--series-1")}
            </div>
          );
        }}
      </Await>
    </Panel>
  );
}
