/** Saving a result as a file. */

import { delimitedLine, jsonWriter } from "../values/delimited";
import { kindOf, type Result, type Row } from "../values/result";

export type FileFormat = "csv" | "json";

/** Written between two turns of the page. */
const BATCH = 10_000;

export async function download({ columns, rows }: Result, format: FileFormat): Promise<void> {
  const isNumber = columns.map((column) => kindOf(column) === "number");
  const asJson = jsonWriter(columns);
  const line = (row: Row, index: number) =>
    format === "csv" ? `${delimitedLine(row, isNumber, ",")}\n` : `${index > 0 ? "," : ""}\n${asJson(row)}`;
  const parts: BlobPart[] = [
    format === "csv"
      ? `${delimitedLine(
          columns.map(({ name }) => name),
          [],
          ",",
        )}\n`
      : "[",
  ];
  for (let start = 0; start < rows.length; start += BATCH) {
    const length = Math.min(BATCH, rows.length - start);
    parts.push(
      new Blob([Array.from({ length }, (_, offset) => line(rows.at(start + offset) ?? [], start + offset)).join("")]),
    );
    await new Promise((resume) => setTimeout(resume));
  }
  if (format === "json") parts.push("\n]\n");
  const href = URL.createObjectURL(new Blob(parts, { type: format === "csv" ? "text/csv" : "application/json" }));
  Object.assign(document.createElement("a"), { href, download: `result.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
