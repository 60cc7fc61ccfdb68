/** A few of users' rows, in a panel. */

import { usePolled, type Loaded } from "../api/polling";
import { queryText } from "../api/sql";
import { Grid } from "../components/grid/Grid";
import { HEAD_HEIGHT, ROW_HEIGHT } from "../components/grid/scrolling";
import type { Result } from "../values/result";

/** Starts a query that may call other roles' functions, through a view or a policy, so that they can change nothing. */
export const READ_ONLY = "SET TRANSACTION READ ONLY; ";

const IN_VIEW = 10;
/** Room for a scroll bar. */
const SPARE = 12;

export function useRows(sql: string | null): Loaded<Result> {
  return usePolled(sql, (signal) => queryText(READ_ONLY + (sql ?? ""), { signal }));
}

/** As high as its rows, up to ten of them. */
export function Rows({ label, result }: { label: string; result: Result }) {
  return (
    <div
      className="object-rows"
      style={{ height: HEAD_HEIGHT + ROW_HEIGHT * Math.min(IN_VIEW, result.rows.length) + SPARE }}
    >
      <Grid label={label} result={result} />
    </div>
  );
}
