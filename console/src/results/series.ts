/** From rows to a chart's axis and series. Nothing is added up: each row gives its own point or bar. */

import type { Axis, Series } from "../components/chart/options";
import { count } from "../values/format";
import { firstRows, kindOf, parseTime, type Column, type Result, type Row } from "../values/result";
import { AS_IT_CHANGES, ROW_NUMBER, type ChartChoice } from "./display";

export interface Plotted {
  x: Axis;
  series: Series[];
  /** What was left out. */
  note?: string;
}

/** The rows of a result that updates, at one moment. */
export interface Moment {
  time: number;
  rows: readonly Row[];
}

const MOST_POINTS = 50_000;
const MOST_CATEGORIES = 1000;
const MOST_SERIES = 16;

export function plotted({ columns, rows }: Result, moments: readonly Moment[], choice: ChartChoice): Plotted {
  if (choice.x === AS_IT_CHANGES) {
    const points = moments.flatMap(({ time, rows }) => rows.map((row): Point => [time, row]));
    const { places, ...rest } = pivot(points, columns, choice, true);
    return { x: { kind: "time", values: places as number[] }, ...rest };
  }
  const column = columns[choice.x];
  const kind = column ? kindOf(column) : "number";
  const isCategory = kind !== "number" && kind !== "time";
  const taken = firstRows(rows, isCategory ? MOST_CATEGORIES : MOST_POINTS);
  let points = taken.map((row, index): Point => {
    const text = row[choice.x] ?? null;
    if (isCategory) return [text ?? "NULL", row];
    return [
      choice.x === ROW_NUMBER ? index + 1 : text === null ? NaN : kind === "time" ? parseTime(text) : Number(text),
      row,
    ];
  });
  if (!isCategory)
    points = points.filter(([place]) => Number.isFinite(place)).sort(([a], [b]) => Number(a) - Number(b));
  const { places, series, note } = pivot(points, columns, choice, false);
  const cut = taken.length < rows.length && `The first ${count(taken.length)} of ${count(rows.length)} rows.`;
  return {
    x: isCategory ? { kind: "category", values: places as string[] } : { kind, values: places as number[], utc: true },
    series,
    note: [cut, note].filter(Boolean).join(" "),
  };
}

type Point = [place: number | string, row: Row];

/** Rows of different series share a place on the axis. A second row of one series gets another, unless `onePerPlace`. */
function pivot(points: Point[], columns: readonly Column[], { y, by }: ChartChoice, onePerPlace: boolean) {
  const places: Point[0][] = [];
  const slots = new Map<Point[0], number>();
  const groups = new Map<string | null, Series[]>();
  let note: string | undefined;
  for (const [place, row] of points) {
    const key = by === null ? "" : (row[by] ?? null);
    let group = groups.get(key);
    if (!group) {
      if (groups.size * y.length >= MOST_SERIES) {
        note = `The first ${groups.size * y.length} series.`;
        continue;
      }
      const nameOf = (index: number) =>
        [by !== null && (key ?? "NULL"), (by === null || y.length > 1) && columns[index]?.name]
          .filter((part) => part !== false)
          .join(" · ");
      groups.set(key, (group = y.map((index) => ({ name: nameOf(index), values: [] }))));
    }
    let slot = slots.get(place);
    if (slot !== undefined && group[0]?.values[slot] !== undefined) {
      if (onePerPlace) {
        note = "Several rows share a series, and only the first is drawn.";
        continue;
      }
      slot = undefined;
    }
    if (slot === undefined) slots.set(place, (slot = places.push(place) - 1));
    for (const [position, { values }] of group.entries()) {
      const value = Number(row[y[position] ?? 0] ?? NaN);
      values[slot] = Number.isFinite(value) ? value : null;
    }
  }
  // In the order of their names, so that a series keeps its colour when the rows change places.
  const series = [...groups]
    .sort(([a], [b]) => String(a).localeCompare(String(b), "en", { numeric: true }))
    .flatMap(([, group]) => group);
  series.forEach(({ values }) => (values.length = places.length));
  return { places, series, note };
}
