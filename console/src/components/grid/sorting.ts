/** Sorting a result in the browser. */

import { firstRows, kindOf, parseTime, type Result, type Row } from "../../values/result";

export interface Order {
  column: number;
  descending: boolean;
}

/** A larger result would hold up the page, and is the server's to sort. */
export const MOST_SORTED = 50_000;

/** NULL comes last either way. */
export function sorted({ columns, rows }: Result, { column, descending }: Order): Row[] {
  const described = columns[column];
  const kind = described && kindOf(described);
  const numberOf = kind === "number" ? Number : kind === "time" ? parseTime : () => 0;
  const keyed = firstRows(rows, MOST_SORTED).map((row) => {
    const text = row[column] ?? null;
    const number = text === null ? 0 : numberOf(text);
    return { row, text, number: Number.isNaN(number) ? (text?.startsWith("-") ? -Infinity : Infinity) : number };
  });
  keyed.sort((a, b) => {
    if (a.text === null || b.text === null) return Number(a.text === null) - Number(b.text === null);
    const order =
      a.number - b.number || (kind === "number" ? compareDigits(a.text, b.text) : compareText(a.text, b.text));
    return descending ? -order : order;
  });
  return keyed.map(({ row }) => row);
}

function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

/** For numbers that are too close for doubles to tell apart. */
function compareDigits(a: string, b: string): number {
  const wholeDigits = (text: string) => `${text}.`.indexOf(".");
  return (a.startsWith("-") ? -1 : 1) * (wholeDigits(a) - wholeDigits(b) || compareText(a, b));
}
