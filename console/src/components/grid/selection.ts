/** The grid's selected cells, and how keys move them. */

import type { KeyboardEvent } from "react";
import { delimitedLine } from "../../values/delimited";
import { plural } from "../../values/format";
import { kindOf, type Result } from "../../values/result";
import { copy } from "../clipboard";

export interface Cell {
  row: number;
  column: number;
}

/** The rectangle between two corners. `focus` is the one that moves. */
export interface Selection {
  anchor: Cell;
  focus: Cell;
}

const MOST_COPIED = 100_000;

export function bounds({ anchor, focus }: Selection) {
  const [top, bottom] = [Math.min(anchor.row, focus.row), Math.max(anchor.row, focus.row)];
  return { top, bottom, left: Math.min(anchor.column, focus.column), right: Math.max(anchor.column, focus.column) };
}

/** Where a key leads from a cell, if it is one that moves. */
export function moved(event: KeyboardEvent, { row, column }: Cell, last: Cell, page: number): Cell | undefined {
  const step = event.ctrlKey || event.metaKey ? Infinity : 1;
  const steps: Partial<Record<string, [number, number]>> = {
    ArrowUp: [-step, 0],
    ArrowDown: [step, 0],
    ArrowLeft: [0, -step],
    ArrowRight: [0, step],
    PageUp: [-page, 0],
    PageDown: [page, 0],
    Home: step > 1 ? [-Infinity, 0] : [0, -Infinity],
    End: step > 1 ? [Infinity, 0] : [0, Infinity],
  };
  const by = steps[event.key];
  const within = (place: number, most: number) => Math.max(0, Math.min(most, place));
  return by && { row: within(row + by[0], last.row), column: within(column + by[1], last.column) };
}

/** One cell is copied as it is, and several as a spreadsheet takes them. */
export function copyCells({ columns, rows }: Result, selection: Selection, withNames = false): void {
  const { top, bottom, left, right } = bounds(selection);
  if (top === bottom && left === right && !withNames) return copy(rows.at(top)?.[left] ?? "");
  const chosen = columns.slice(left, right + 1);
  const isNumber = chosen.map((column) => kindOf(column) === "number");
  const count = Math.min(bottom - top + 1, MOST_COPIED);
  const lines = Array.from({ length: count }, (_, index) =>
    delimitedLine(rows.at(top + index)?.slice(left, right + 1) ?? [], isNumber, "\t"),
  );
  if (withNames)
    lines.unshift(
      delimitedLine(
        chosen.map(({ name }) => name),
        [],
        "\t",
      ),
    );
  copy(lines.join("\n"), `Copied ${count <= bottom - top ? "the first " : ""}${plural(count, "row")}`);
}
