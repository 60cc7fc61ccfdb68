/** A statement's result. Values are PostgreSQL's text, so that exact numbers stay exact. */

export interface Column {
  name: string;
  /** As `format_type` prints it. */
  type: string;
}

export type Value = string | null;
export type Row = readonly Value[];

/** An array of rows is one of these, and so is a large result that is parsed as it is read. */
export interface Rows {
  readonly length: number;
  at(index: number): Row | undefined;
}

export interface Result {
  columns: readonly Column[];
  rows: Rows;
}

export type Kind = "number" | "time" | "boolean" | "json" | "text";

export function kindOf({ type }: Column): Kind {
  if (type.endsWith("]")) return "text";
  if (/^(smallint|integer|bigint|real|double precision|numeric|oid)($|\()/.test(type)) return "number";
  if (/^(date$|timestamp)/.test(type)) return "time";
  if (type === "boolean") return "boolean";
  return type === "json" || type === "jsonb" ? "json" : "text";
}

/** The first rows, as an array. */
export function firstRows(rows: Rows, most: number): Row[] {
  return Array.from({ length: Math.min(rows.length, most) }, (_, index) => rows.at(index) ?? []);
}

/** Milliseconds since 1970 of a date or timestamp, in PostgreSQL's form or ISO's. One with no zone counts as UTC. */
export function parseTime(text: string): number {
  const parts = /^(\d{4}-\d\d-\d\d)(?:[ T]([\d:.]+)(?:Z|([+-]\d\d)(:\d\d)?)?)?$/.exec(text);
  if (!parts) return NaN;
  const [, day = "", time = "00:00:00", hours = "+00", minutes = ":00"] = parts;
  return Date.parse(`${day}T${time}${hours}${minutes}`);
}

/** `timestamptz` for `timestamp with time zone`, and the like. */
export function shortType(type: string): string {
  return type
    .replace(/^(timestamp|time)(.*) with time zone/, "$1tz$2")
    .replace(" without time zone", "")
    .replace("character varying", "varchar")
    .replace("double precision", "float8");
}
