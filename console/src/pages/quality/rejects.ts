/** Reading and deleting the rows of `sys.rejects`. */

import { useQuery, type Loaded } from "../../api/polling";
import { query } from "../../api/sql";

export interface Reject {
  id: string;
  at: string;
  origin: string | null;
  place: string | null;
  target: string | null;
  target_oid: number | null;
  reason: string | null;
  raw: string | null;
}

export interface Filter {
  /** The oid of the target. */
  target: string | null;
  text: string;
}

export interface Total {
  rows: number;
  newest: string | null;
}

export const PAGE = 100;
export const LONGEST_RAW = 100_000;

/** The table has no key. A `ctid` can pass to another row at a compaction, so the time and the contents go with it. */
const ID = "ctid::text || md5(concat_ws('|', at, origin, place, raw))";
const FILTERED = `sys.rejects WHERE ($1::text IS NULL OR target_oid::int8::text = $1)
  AND ($2::text = '' OR strpos(lower(concat_ws(' ', origin, place, target, reason, raw)), lower($2)) > 0)`;

export function useTargets(): Loaded<{ oid: string | null; name: string | null; rows: number }[]> {
  return useQuery(
    "SELECT target_oid::int8::text AS oid, max(target) AS name, count(*) AS rows FROM sys.rejects GROUP BY 1 ORDER BY 3 DESC",
  );
}

export function useTotal({ target, text }: Filter): Loaded<Total[]> {
  return useQuery(`SELECT count(*) AS rows, max(at)::text AS newest FROM ${FILTERED}`, [target, text]);
}

/** The newest first, with just the start of each. */
export function useRejects({ target, text }: Filter, page: number): Loaded<Reject[]> {
  const sql = `
    SELECT ${ID} AS id, at, origin, place, target, target_oid::int8, left(reason, 1000) AS reason, left(raw, 300) AS raw
    FROM ${FILTERED} ORDER BY at DESC, ctid LIMIT ${PAGE} OFFSET $3`;
  return useQuery(sql, [target, text, page * PAGE]);
}

export function useWhole({ id, at }: Reject): Loaded<{ reason: string | null; raw: string | null }[]> {
  return useQuery(`SELECT reason, left(raw, ${LONGEST_RAW}) AS raw FROM sys.rejects WHERE at = $1 AND ${ID} = $2`, [
    at,
    id,
  ]);
}

/** These two give how many went. The others are rows that the role may read but not delete. */
export function deleteChosen(ids: readonly string[]): Promise<number> {
  return deleted(`sys.rejects WHERE ${ID} = ANY (string_to_array($1, ' '))`, [ids.join(" ")]);
}

/** What was rejected after the list was read stays. */
export function deleteAll({ target, text }: Filter, { newest }: Total): Promise<number> {
  return deleted(`${FILTERED} AND at <= $3::text::timestamptz`, [target, text, newest]);
}

async function deleted(from: string, params: (string | null)[]): Promise<number> {
  const sql = `WITH gone AS (DELETE FROM ${from} RETURNING 1) SELECT count(*) AS rows FROM gone`;
  return (await query<{ rows: number }>(sql, params))[0]?.rows ?? 0;
}
