/** A query's result that keeps itself up to date. */

import { useEffect, useState } from "react";
import { follow, type RelationName } from "../api/changes";
import { untilStopped } from "../api/polling";
import { asError, type ServerError } from "../api/request";
import { queryText } from "../api/sql";
import { firstRows, type Result } from "../values/result";
import type { Moment } from "./series";

/** Each update fetches every row again. */
export const MOST_LIVE_ROWS = 10_000;
const MOST_MOMENTS = 600;
const ROWS_OF_A_MOMENT = 32;

export interface Live {
  result?: Result;
  error?: ServerError;
  /** Whether the query has more rows than `result`. */
  isCut?: boolean;
  moments: readonly Moment[];
}

const NOTHING: Live = { moments: [] };

/**
 * Runs `sql` again whenever one of `views` changes, and every ten seconds besides. It runs read-only, since nobody is
 * asked. `key` tells one run from the next, and while `isPaused` the last result stands.
 */
export function useLive(key: string, sql: string | null, views: readonly RelationName[], isPaused = false): Live {
  const [state, setState] = useState<Live & { key: string }>();
  const watched = JSON.stringify(views.map(({ schema, name }) => ({ schema, name })));
  useEffect(() => {
    if (sql === null || isPaused) return;
    const update = (change: (old: Live) => Partial<Live>) =>
      setState((found) => {
        const old = found?.key === key ? found : NOTHING;
        return { ...old, ...change(old), key };
      });
    return untilStopped((signal) => {
      let last = "";
      async function refresh(): Promise<boolean> {
        try {
          const answer = await queryText(`BEGIN READ ONLY; ${sql}\n; COMMIT`, { signal, maxRows: MOST_LIVE_ROWS + 1 });
          signal.throwIfAborted();
          const result = { columns: answer.columns, rows: firstRows(answer.rows, MOST_LIVE_ROWS) };
          const text = JSON.stringify(result);
          const isChanged = text !== last;
          last = text;
          const moment = { time: Date.now(), rows: result.rows.slice(0, ROWS_OF_A_MOMENT) };
          const isCut = answer.rows.length > MOST_LIVE_ROWS;
          update((old) => ({
            ...(isChanged && { result }),
            error: undefined,
            isCut,
            moments: [...old.moments.slice(1 - MOST_MOMENTS), moment],
          }));
          return isChanged;
        } catch (thrown) {
          signal.throwIfAborted();
          update(() => ({ error: asError(thrown) }));
          return false;
        }
      }
      return follow(JSON.parse(watched) as RelationName[], refresh, signal);
    });
  }, [key, sql, watched, isPaused]);
  return state?.key === key ? state : NOTHING;
}
