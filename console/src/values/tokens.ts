/** SQL's tokens, as far as colouring, splitting a script and finding names need them. */

export interface Token {
  kind: "comment" | "string" | "number" | "word" | "quoted" | "symbol";
  from: number;
  to: number;
}

const PATTERNS: [Token["kind"], RegExp][] = [
  ["comment", /--[^\n]*/y],
  ["string", /[eE]'(?:[^'\\]+|\\[^]?|'')*'?|'[^']*(?:''[^']*)*'?|(\$(?:[\p{L}_][\p{L}\d_]*)?\$)[^]*?(?:\1|$)/uy],
  ["quoted", /"[^"]*(?:""[^"]*)*"?/y],
  ["number", /(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?/y],
  ["word", /[\w\u0080-\uffff][\w$\u0080-\uffff]*/y],
];

/** White space is skipped. A string or comment that is not closed runs to the end. */
export function* tokens(sql: string): Generator<Token> {
  for (let from = 0; from < sql.length;) {
    if (sql.charCodeAt(from) <= 32) {
      from += 1;
      continue;
    }
    const token = tokenAt(sql, from);
    yield token;
    from = token.to;
  }
}

function tokenAt(sql: string, from: number): Token {
  if (sql.startsWith("/*", from)) {
    const marks = /\/\*|\*\//g;
    marks.lastIndex = from;
    for (let depth = 0, mark; (mark = marks.exec(sql));) {
      depth += mark[0] === "/*" ? 1 : -1;
      if (depth === 0) return { kind: "comment", from, to: marks.lastIndex };
    }
    return { kind: "comment", from, to: sql.length };
  }
  for (const [kind, pattern] of PATTERNS) {
    pattern.lastIndex = from;
    if (pattern.test(sql)) return { kind, from, to: pattern.lastIndex };
  }
  return { kind: "symbol", from, to: from + 1 };
}

/** Weir's own words, which PostgreSQL's dialect lacks. */
export const WEIR_WORDS =
  "stream live dataflow source sink job expectation matcher model subscribe keep istream dstream pause resume retain watermark asof sync secret token emit";

export const COMMON_WORDS = new Set(
  `${WEIR_WORDS} add all alter analyze and as asc begin between by call cascade case cast check comment commit conflict constraint create
  cross default delete desc distinct do drop else end except exists explain false filter for foreign from full function grant group
  having if import in index inner insert intersect into is join key language lateral left like limit materialized not null offset on or
  order outer over partition primary procedure references replace returning returns right schema select set table then to true union unique
  update using values view when where window with`.split(/\s+/),
);
