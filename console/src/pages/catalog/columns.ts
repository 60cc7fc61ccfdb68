/** A relation's columns, and which of them the role may read. */

import { useQuery, type Loaded } from "../../api/polling";
import { quoteName } from "../../api/quote";
import type { DatabaseObject } from "../../objects/objects";

export interface Attribute {
  name: string;
  type: string;
  not_null: boolean;
  is_key: boolean;
  is_readable: boolean;
  /** Its default, or how it is generated. */
  filled: string | null;
  comment: string | null;
}

const COLUMNS = `
  SELECT attname AS name, format_type(atttypid, atttypmod) AS type, attnotnull AS not_null,
    EXISTS (SELECT FROM pg_constraint WHERE conrelid = attrelid AND contype = 'p' AND attnum = ANY (conkey)) AS is_key,
    has_column_privilege(attrelid, attnum, 'SELECT') AS is_readable,
    CASE WHEN attidentity <> '' THEN 'identity'
         WHEN attgenerated <> '' THEN 'generated as ' || pg_get_expr(adbin, adrelid, true)
         ELSE pg_get_expr(adbin, adrelid, true) END AS filled,
    col_description(attrelid, attnum) AS comment
  FROM pg_attribute LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
  WHERE attrelid = $1::int8::oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum`;

export function useColumns({ oid }: DatabaseObject): Loaded<Attribute[]> {
  return useQuery(COLUMNS, [oid]);
}

/** The query for as much of each row as the role may read. */
export function selectReadable({ schema, name }: DatabaseObject, columns: Attribute[]): string {
  const names = columns.filter((column) => column.is_readable).map((column) => quoteName(column.name));
  return `SELECT ${names.join(", ")} FROM ${quoteName(schema, name)}`;
}
