/** Statements, through `/v1/sql`. Aborting the signal cancels one. */

import { LazyRows } from "../values/LazyRows";
import type { Column, Result } from "../values/result";
import { brokenLink, postJson, ServerError, wholeLines, type ErrorFields } from "./request";

export type Parameter = string | number | boolean | null;

export interface Notice extends ErrorFields {
  severity: string;
}

/** What one statement of a script gave. It has no `command` until it ends, and no columns if it gives no rows. */
export interface Outcome extends Result {
  rows: LazyRows;
  command?: string;
  notices: Notice[];
}

export interface Options {
  params?: readonly Parameter[];
  signal?: AbortSignal;
  /** Rows beyond these are not sent. */
  maxRows?: number;
  /** Called as rows come, with the outcomes so far. */
  onProgress?: (outcomes: readonly Outcome[]) => void;
}

/** Starts the console's own statements, so that they can be told from users'. */
export const OWN_MARK = "/* console */ ";

/** Rows as objects of JSON values, for system views and actions. Numbers are doubles: users' data takes `queryText`. */
export async function query<T>(sql: string, params: readonly Parameter[] = [], signal?: AbortSignal): Promise<T[]> {
  const response = await postJson("/v1/sql", { sql: OWN_MARK + sql, ...(params.length > 0 && { params }) }, signal);
  const { columns, rows } = (await response.json()) as { columns: Column[]; rows: unknown[][] };
  return rows.map((row) => Object.fromEntries(columns.map(({ name }, index) => [name, row[index]])) as T);
}

/** The last result that has columns, with every value as text. */
export async function queryText(sql: string, options: Options = {}): Promise<Result> {
  const outcomes = await runScript(OWN_MARK + sql, options);
  return outcomes.findLast(({ columns }) => columns.length > 0) ?? { columns: [], rows: [] };
}

interface Message {
  columns?: Column[];
  notice?: Notice;
  command?: string;
  error?: ErrorFields;
  done?: true;
}

/** The longest that reading a result keeps the page from drawing, in milliseconds. */
const TURN = 12;

export async function runScript(sql: string, { params, signal, maxRows, onProgress }: Options = {}) {
  const body = { sql, text: true, max_rows: maxRows, ...(params?.length && { params }) };
  const response = await postJson("/v1/sql", body, signal, "application/x-ndjson");
  const outcomes: Outcome[] = [];
  const current = () => {
    let last = outcomes.at(-1);
    if (!last || last.command !== undefined) outcomes.push((last = { columns: [], rows: new LazyRows(), notices: [] }));
    return last;
  };
  let isDone = false;
  let turnStarted = performance.now();
  for await (const text of wholeLines(response, signal)) {
    for (let at = 0; at < text.length;) {
      if (text[at] === "[") {
        at = current().rows.take(text, at);
        continue;
      }
      const end = text.indexOf("\n", at) + 1;
      const message = JSON.parse(text.slice(at, end)) as Message;
      at = end;
      if (message.columns) current().columns = message.columns;
      if (message.notice) current().notices.push(message.notice);
      if (message.command !== undefined) current().command = message.command;
      if (message.done) isDone = true;
      if (message.error) {
        onProgress?.(outcomes);
        throw new ServerError(message.error);
      }
    }
    onProgress?.(outcomes);
    // Reads of what has already arrived never leave the task.
    if (performance.now() - turnStarted > TURN) {
      await new Promise((resume) => setTimeout(resume));
      turnStarted = performance.now();
    }
  }
  if (!isDone) throw brokenLink();
  return outcomes;
}
