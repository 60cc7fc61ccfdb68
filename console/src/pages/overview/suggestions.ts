/** The tiles that a database's live views get without anyone pinning them. */

import { spell, type Relation } from "../../api/relations";
import { AS_IT_CHANGES, columnsOfKind } from "../../results/display";
import type { Pin } from "../../results/pins";
import { placingOf } from "../../results/places";

export type Suggestion = Omit<Pin, "id">;

export const MOST_SUGGESTED = 6;
/** A view of more rows than this has too many lines to follow over time. */
const MOST_LINES = 8;

/** Each view's rows, and while there is room a chart of it. `rows` says how many a view has. */
export function suggestions(views: readonly Relation[], rows: (view: Relation) => number): Suggestion[] {
  return views.slice(0, MOST_SUGGESTED).flatMap((view) => {
    const [time] = columnsOfKind(view, "time");
    const label = view.columns.findIndex(({ type }) => /^(text|character( varying)?(\(\d+\))?)$/.test(type));
    const numbers = columnsOfKind(view, "number");
    // With no name to tell rows apart, the first number is taken for their key.
    const by = label >= 0 ? label : rows(view) > 1 && time === undefined ? (numbers.shift() ?? null) : null;
    const order = [time !== undefined && `${time + 1} DESC`, by !== null && by + 1].filter(Boolean).join(", ");
    const sql = `SELECT * FROM ${spell(view)}${order && ` ORDER BY ${order}`} LIMIT 500`;
    const title = view.visible ? view.name : `${view.schema}.${view.name}`;
    const tiles: Suggestion[] = [{ title, sql, display: { view: "grid" } }];
    const [y] = numbers;
    if (views.length > MOST_SUGGESTED / 2) return tiles;
    if (placingOf({ columns: view.columns, rows: [] }))
      return [...tiles, { title: `${title}: map`, sql, display: { view: "map" } }];
    if (y === undefined) return tiles;
    const x = time ?? (rows(view) <= MOST_LINES ? AS_IT_CHANGES : by);
    if (x === null) return tiles;
    const chart = x === by ? { kind: "bar" as const, x, y: [y], by: null } : { kind: "line" as const, x, y: [y], by };
    return [...tiles, { title: `${title}: ${view.columns[y]?.name ?? ""}`, sql, display: { view: "chart", chart } }];
  });
}
