/** A matcher's doubtful pairs, the rows behind them, and decisions. Keys stay text, so that every digit is kept. */

import { quoteName, quoteText } from "../../api/quote";
import { query, queryText } from "../../api/sql";
import type { Named } from "../../objects/objects";
import { firstRows, type Value } from "../../values/result";

export interface Keys {
  left_key: string;
  right_key: string;
}

export interface Pair extends Keys {
  score: number;
  /** What each compared column adds to the odds, in bits. */
  reasons: Record<string, number>;
  together: boolean;
}

/** The matcher's table, as SQL, with its key and the columns that the role may read. */
export interface Input {
  relation: string;
  key: string;
  columns: string[];
}

export interface Comparison {
  column: string;
  left: Value;
  right: Value;
}

export type Verdict = "MATCH" | "SEPARATE" | "FORGET";

/** `sys.matchers` names the table without its schema, and not its key. Lineage has both. */
const INPUT = `
  SELECT source AS relation, source_column AS key, ARRAY(
    SELECT attname::text FROM pg_attribute WHERE attrelid = source::regclass AND attnum > 0 AND NOT attisdropped
      AND has_column_privilege(attrelid, attnum, 'SELECT') ORDER BY attnum) AS columns
  FROM sys.lineage WHERE target = $1::text::regclass::text AND target_column = 'key'`;

export function idOf({ left_key, right_key }: Keys): string {
  return JSON.stringify([left_key, right_key].sort());
}

export async function loadInput({ schema, name }: Named, signal: AbortSignal): Promise<Input> {
  const [input] = await query<Input>(INPUT, [quoteName(schema, name)], signal);
  if (!input) throw new Error("your role may not read the rows that this matcher compares");
  return input;
}

/** The most doubtful first. */
export function loadPairs({ schema, name }: Named, most: number, signal: AbortSignal): Promise<Pair[]> {
  const call = `pg_catalog.doubtful_matches(${quoteText(quoteName(schema, name))}, limit => $1)`;
  return query(`SELECT left_key::text, right_key::text, score, reasons, together FROM ${call}`, [most], signal);
}

/** Nothing if one of the rows has gone. */
export async function compare(
  { relation, key, columns }: Input,
  pair: Keys,
  signal: AbortSignal,
): Promise<Comparison[] | null> {
  const sql = `SELECT ${columns.map((name) => quoteName(name)).join(", ")} FROM ${relation}
    WHERE ${quoteName(key)} IN ($1, $2) ORDER BY ${quoteName(key)} = $2`;
  const [left, right] = firstRows((await queryText(sql, { params: [pair.left_key, pair.right_key], signal })).rows, 2);
  if (!left || !right) return null;
  return columns.map((column, index) => ({ column, left: left[index] ?? null, right: right[index] ?? null }));
}

export function decide({ schema, name }: Named, verdict: Verdict, { left_key, right_key }: Keys): Promise<unknown> {
  return query(`ALTER MATCHER ${quoteName(schema, name)} ${verdict} ($1, $2)`, [left_key, right_key]);
}
