/** SQL to read, in the editor's colours. */

import { Copy } from "lucide-react";
import { useMemo, type ReactNode } from "react";
import { COMMON_WORDS, tokens } from "../values/tokens";
import { copy } from "./clipboard";
import { IconButton } from "./controls";

/** Text beyond this many characters stays plain. */
const COLOURED = 20_000;

/** Inline, for a table's cell. */
export function SqlText({ sql }: { sql: string }) {
  const parts = useMemo(() => {
    const found: ReactNode[] = [];
    let end = 0;
    for (const { kind, from, to } of tokens(sql.slice(0, COLOURED))) {
      const text = sql.slice(from, to);
      if (kind === "symbol" || kind === "quoted" || (kind === "word" && !COMMON_WORDS.has(text.toLowerCase())))
        continue;
      found.push(
        sql.slice(end, from),
        <span key={from} className={`code-${kind === "word" ? "keyword" : kind}`}>
          {text}
        </span>,
      );
      end = to;
    }
    return [...found, sql.slice(end)];
  }, [sql]);
  return <code>{parts}</code>;
}

/** A block, with a button that copies it. */
export function Code({ sql }: { sql: string }) {
  return (
    <div className="code">
      <pre>
        <SqlText sql={sql} />
      </pre>
      <IconButton icon={Copy} label="Copy" onClick={() => copy(sql)} />
    </div>
  );
}
