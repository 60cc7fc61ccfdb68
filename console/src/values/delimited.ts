/** Results as text for other programs. */

import { kindOf, type Column, type Row, type Value } from "./result";

/**
 * A line of CSV or of tab-separated values. NULL is nothing, and empty text is `""`.
 * Text that a spreadsheet would run as a formula gets an apostrophe before it.
 */
export function delimitedLine(row: Row, isNumber: readonly boolean[], separator: "," | "\t"): string {
  return row.map((value, index) => (isNumber[index] ? (value ?? "") : field(value, separator))).join(separator);
}

function field(value: Value, separator: string): string {
  if (value === null) return "";
  const text = /^[=+\-@\t\r]/.test(value) ? `'${value}` : value;
  return text === "" || text.includes(separator) || /["\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** Writes rows as JSON objects, with each number's own digits. */
export function jsonWriter(columns: readonly Column[]): (row: Row) => string {
  const fields = columns.map((column) => ({ key: JSON.stringify(column.name), kind: kindOf(column) }));
  return (row) => {
    const members = fields.map(({ key, kind }, index) => {
      const value = row[index] ?? null;
      if (value === null) return `${key}:null`;
      if (kind === "boolean") return `${key}:${String(value === "t")}`;
      return `${key}:${kind === "json" || (kind === "number" && /^-?\d/.test(value)) ? value : JSON.stringify(value)}`;
    });
    return `{${members.join(",")}}`;
  };
}

/** Indents JSON without parsing it, which would round its numbers. */
export function indentJson(json: string): string {
  let depth = 0;
  const newline = () => `\n${"  ".repeat(Math.min(40, Math.max(0, depth)))}`;
  return json.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (part) => {
    if (part === "{" || part === "[") depth += 1;
    if (part === "}" || part === "]") depth -= 1;
    if (part === "{" || part === "[" || part === ",") return part + newline();
    if (part === "}" || part === "]") return newline() + part;
    return part === ":" ? ": " : part.trim();
  });
}
