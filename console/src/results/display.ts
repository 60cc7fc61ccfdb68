/** How a result is shown, and the first guess at that. Columns go by their places, since names may repeat. */

import type { ChartKind } from "../components/chart/options";
import { firstRows, kindOf, type Result } from "../values/result";

export type View = "grid" | "chart" | "map";

/** In place of a column, for the horizontal axis. */
export const ROW_NUMBER = -1;
/** The moments at which a result that updates was read. */
export const AS_IT_CHANGES = -2;

export interface ChartChoice {
  kind: ChartKind;
  x: number;
  y: number[];
  /** A series for each value of this column. */
  by: number | null;
}

export interface Display {
  view: View;
  /** Guessed, until the user chooses. */
  chart?: ChartChoice;
}

export const CHART_KINDS: Record<ChartKind, string> = { bar: "Bars", line: "Lines", area: "Areas", scatter: "Points" };

export function columnsOfKind({ columns }: Pick<Result, "columns">, ...kinds: string[]): number[] {
  return columns.flatMap((column, index) => (kinds.includes(kindOf(column)) ? [index] : []));
}

/** The user's choice if it still fits the columns, or else a guess. A result with no numbers has no chart. */
export function chartFor(result: Result, chosen?: ChartChoice): ChartChoice | undefined {
  const numbers = columnsOfKind(result, "number");
  const exists = (index: number | null) => index === null || index < result.columns.length;
  if (chosen && exists(chosen.x) && exists(chosen.by) && chosen.y.every((index) => numbers.includes(index)))
    return chosen;
  if (numbers.length === 0) return undefined;

  const [time] = columnsOfKind(result, "time");
  const [label, secondLabel] = columnsOfKind(result, "text", "boolean");
  const x = time ?? label ?? (numbers.length > 1 ? numbers[0] : undefined) ?? ROW_NUMBER;
  const others = numbers.filter((index) => index !== x);
  const measures = others.filter((index) => !/(^|_)id$/i.test(result.columns[index]?.name ?? ""));
  const y = measures.length > 0 ? measures : others;
  const sample = firstRows(result.rows, 500);
  const repeats = x >= 0 && new Set(sample.map((row) => row[x])).size < sample.length;
  const by = (repeats ? (time === undefined ? secondLabel : label) : undefined) ?? null;
  const kind = x === label ? "bar" : repeats && by === null ? "scatter" : "line";
  return { kind, x, y: by === null ? alikeInSize(y, result) : y.slice(0, 1), by };
}

/** The first column, and those that can share an axis with it and stay legible. */
function alikeInSize(columns: number[], { rows }: Result): number[] {
  const sample = firstRows(rows, 100);
  const sizes = columns.map((index) => Math.max(0, ...sample.map((row) => Math.abs(Number(row[index])) || 0)));
  const [first = 0] = sizes;
  return columns
    .filter((_, place) => (sizes[place] ?? 0) <= first * 10 && (sizes[place] ?? 0) >= first / 10)
    .slice(0, 4);
}

export function readDisplay(found: unknown): Display {
  const { view, chart } = Object(found) as { view?: unknown; chart?: Partial<ChartChoice> | null };
  const { kind = "", x, y, by } = chart ?? {};
  const isSound = Object.hasOwn(CHART_KINDS, kind) && Array.isArray(y) && [x, by ?? 0, ...y].every(Number.isInteger);
  return {
    view: view === "chart" || view === "map" ? view : "grid",
    chart: isSound ? (chart as ChartChoice) : undefined,
  };
}
