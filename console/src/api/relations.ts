/** The relations that the role may read, with their columns. */

import type { Column } from "../values/result";
import { nameOf } from "../values/statements";
import { tokens } from "../values/tokens";
import { spellName } from "./quote";
import { query } from "./sql";

export interface Relation {
  schema: string;
  name: string;
  kind: "table" | "view" | "stream" | "live view";
  /** Whether the search path finds it by its name alone. */
  visible: boolean;
  columns: Column[];
}

export const SYSTEM_SCHEMAS = ["sys", "pg_catalog", "information_schema"];

const RELATIONS = `
  SELECT n.nspname AS schema, c.relname AS name, pg_table_is_visible(c.oid) AS visible,
    CASE WHEN v.name IS NOT NULL THEN 'live view' WHEN s.name IS NOT NULL THEN 'stream'
      WHEN c.relkind IN ('v', 'm') THEN 'view' ELSE 'table' END AS kind, a.columns
  FROM pg_class c
  JOIN pg_namespace n ON n.oid = c.relnamespace
  JOIN (SELECT attrelid, json_agg(json_build_object('name', attname, 'type', format_type(atttypid, atttypmod)) ORDER BY attnum) AS columns
    FROM pg_attribute WHERE attnum > 0 AND NOT attisdropped GROUP BY attrelid) a ON a.attrelid = c.oid
  LEFT JOIN sys.live_views v ON v.schema = n.nspname AND v.name = c.relname
  LEFT JOIN sys.streams s ON s.schema = n.nspname AND s.name = c.relname
  WHERE c.relkind IN ('r', 'v', 'm', 'p', 'f') AND c.relpersistence <> 't'
    AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
  ORDER BY 1, 2`;

export function loadRelations(signal?: AbortSignal): Promise<Relation[]> {
  return query<Relation>(RELATIONS, [], signal);
}

/** Its name as one would write it. */
export function spell({ schema, name, visible }: Relation): string {
  return visible ? spellName(name) : spellName(schema, name);
}

export interface Mention {
  relation: Relation;
  alias?: string;
}

/** The relations that stand where a statement names its tables: after `FROM`, `JOIN` and the like, or in such a list. */
export function mentions(sql: string, relations: readonly Relation[]): Mention[] {
  const parts = [...tokens(sql)].filter(({ kind }) => kind !== "comment");
  const names = parts.map((token) => nameOf(sql, token));
  const text = (index: number) => sql.slice(parts[index]?.from ?? 0, parts[index]?.to ?? 0).toLowerCase();
  const found: Mention[] = [];
  // For each open parenthesis, whether a list of tables is being read.
  const inList = [false];
  for (let index = 0; index < parts.length; index++) {
    const word = text(index);
    if (word === "(") inList.push(false);
    if (word === ")" && inList.length > 1) inList.pop();
    if (word === "from" || ENDS_TABLES.has(word)) inList[inList.length - 1] = word === "from";
    if (!BEFORE_TABLE.has(word) && !(word === "," && inList.at(-1))) continue;
    const isQualified = text(index + 2) === ".";
    const last = index + (isQualified ? 3 : 1);
    const relation = relations.find(
      ({ schema, name, visible }) => name === names[last] && (isQualified ? schema === names[index + 1] : visible),
    );
    if (relation) found.push({ relation, alias: names[last + (text(last + 1) === "as" ? 2 : 1)] });
  }
  return found;
}

export const BEFORE_TABLE = new Set(["from", "join", "into", "update", "table", "truncate", "only", "using"]);
const ENDS_TABLES = new Set(["select", "where", "group", "order", "having", "window", "limit", "returning", "set"]);

export function liveViewsIn(sql: string, relations: readonly Relation[]): Relation[] {
  return [...new Set(mentions(sql, relations).map(({ relation }) => relation))].filter(
    ({ kind }) => kind === "live view",
  );
}
