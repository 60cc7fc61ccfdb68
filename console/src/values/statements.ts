/** What the console needs to know of a script without asking the server. */

import { tokens, type Token } from "./tokens";

export interface Span {
  from: number;
  to: number;
}

/** Cuts where the server does: at semicolons outside parentheses and `BEGIN ATOMIC`. A span leaves its semicolon out. */
export function statements(sql: string): Span[] {
  const spans: Span[] = [];
  let open: Span | undefined;
  let [parentheses, blocks, previous] = [0, 0, ""];
  for (const token of tokens(sql)) {
    if (token.kind === "comment") continue;
    const text = token.kind === "word" || token.kind === "symbol" ? textOf(sql, token).toLowerCase() : "";
    if (text === ";" && parentheses === 0 && blocks === 0) {
      open = undefined;
    } else {
      if (text === "(") parentheses += 1;
      if (text === ")" && parentheses > 0) parentheses -= 1;
      if ((text === "atomic" && previous === "begin") || (text === "case" && blocks > 0)) blocks += 1;
      if (text === "end" && blocks > 0) blocks -= 1;
      if (open) open.to = token.to;
      else spans.push((open = { from: token.from, to: token.to }));
    }
    previous = text;
  }
  return spans;
}

/** The statement that holds the cursor or ends on its line; or else the next one, or else the last. */
export function statementAt(sql: string, cursor: number): Span | undefined {
  const spans = statements(sql);
  const before = spans.findLast(({ from }) => from <= cursor);
  if (before && (cursor <= before.to || !sql.slice(before.to, cursor).includes("\n"))) return before;
  return spans.find(({ from }) => from > cursor) ?? before;
}

/** A word or a quoted name, as the catalog spells it. */
export function nameOf(sql: string, token: Token): string | undefined {
  const text = textOf(sql, token);
  if (token.kind === "word") return text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
  return token.kind === "quoted" ? text.replace(/^"|"$/g, "").replaceAll('""', '"') : undefined;
}

/** Whether it is one query that writes nothing and does not wait, as far as its words tell. Only those are run again. */
export function isRepeatable(sql: string): boolean {
  const words = [...tokens(sql)].filter(({ kind }) => kind === "word").map((token) => nameOf(sql, token) ?? "");
  return (
    statements(sql).length === 1 &&
    ["select", "with", "table", "values"].includes(words[0] ?? "") &&
    !words.some((word) => ["insert", "update", "delete", "merge", "into"].includes(word)) &&
    !/\/\*\+\s*event\s*\*\/|\bevents\s*\(/i.test(sql)
  );
}

/** For the browser's storage: a statement that may hold a credential loses its strings, and so no longer runs. */
export function withoutSecrets(sql: string): string {
  let [kept, end] = ["", 0];
  for (const { from, to } of statements(sql)) {
    const statement = sql.slice(from, to);
    if (!/password|secret|:\/\/[^\s/]*:[^\s]*@/i.test(statement)) continue;
    for (const token of tokens(statement)) {
      if (token.kind !== "string") continue;
      kept += `${sql.slice(end, from + token.from)}<not kept>`;
      end = from + token.to;
    }
  }
  return kept + sql.slice(end);
}

/** The offset in a string of an error's position, which counts code points from 1. */
export function offsetOf(text: string, position: number): number {
  let offset = 0;
  for (let count = 1; count < position && offset < text.length; count++) {
    offset += (text.codePointAt(offset) ?? 0) > 0xffff ? 2 : 1;
  }
  return offset;
}

function textOf(sql: string, { from, to }: Token): string {
  return sql.slice(from, to);
}
