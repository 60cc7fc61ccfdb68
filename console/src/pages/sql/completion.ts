/** Completion of names, from the catalog and from the tables that the statement names. */

import type { Completion, CompletionContext, CompletionResult } from "@codemirror/autocomplete";
import { spellName } from "../../api/quote";
import { BEFORE_TABLE, mentions, spell, SYSTEM_SCHEMAS, type Relation } from "../../api/relations";
import { nameOf, statementAt } from "../../values/statements";
import { COMMON_WORDS, tokens } from "../../values/tokens";

export interface Routine {
  name: string;
  signature: string;
  description: string | null;
}

export interface Names {
  relations: readonly Relation[];
  routines: readonly Routine[];
}

export const ROUTINES = `
  SELECT DISTINCT ON (name) name, signature, description FROM (
    SELECT name, signature, description FROM sys.functions WHERE kind <> 'operator'
    UNION ALL
    SELECT proname::text, proname || '(' || pg_get_function_arguments(p.oid) || ')', obj_description(p.oid, 'pg_proc')
    FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace
    WHERE n.nspname = ANY (current_schemas(false))) AS routines
  ORDER BY name, length(signature)`;

const TYPES =
  "bigint boolean bytea date integer interval json jsonb numeric real smallint text time timestamp timestamptz uuid varchar".split(
    " ",
  );

export function complete(context: CompletionContext, { relations, routines }: Names): CompletionResult | null {
  const script = context.state.doc.toString();
  const span = statementAt(script, context.pos);
  const start = Math.min(span?.from ?? 0, context.pos);
  const before = script.slice(start, context.pos);
  const parts = [...tokens(before)];
  const last = parts.at(-1);
  const touching = last?.to === before.length ? last : undefined;
  if (touching && ["comment", "string", "number"].includes(touching.kind)) return null;
  const typed = touching && touching.kind !== "symbol" ? parts.pop() : undefined;
  const word = (back: number) => {
    const token = parts.at(-back);
    return token && (nameOf(before, token) ?? before.slice(token.from, token.to));
  };
  if (!typed && !context.explicit && !(touching && word(1) === ".")) return null;

  const named = mentions(script.slice(start, Math.max(span?.to ?? 0, context.pos)), relations);
  const isQuoted = typed?.kind === "quoted";
  const name = (text: string, written = spellName(text)) => ({
    label: isQuoted ? `"${text}"` : text,
    displayLabel: text,
    apply: written,
  });
  const columnsOf = ({ columns }: Relation): Completion[] =>
    columns.map((column) => ({ ...name(column.name), type: "column", detail: column.type, boost: 60 }));
  const asOption = (relation: Relation, written?: string): Completion => ({
    ...name(relation.name, written),
    type: "relation",
    detail: relation.visible || !written ? relation.kind : `${relation.kind} in ${relation.schema}`,
    boost: SYSTEM_SCHEMAS.includes(relation.schema) ? -30 : 30,
  });

  let options: Completion[];
  if (word(1) === ".") {
    const owner =
      named.find(({ alias }) => alias === word(2))?.relation ??
      relations.find(
        ({ schema, name, visible }) => name === word(2) && (word(3) === "." ? schema === word(4) : visible),
      ) ??
      named.find(({ relation }) => relation.name === word(2))?.relation;
    options = [
      ...(owner ? columnsOf(owner) : []),
      ...relations.filter(({ schema }) => schema === word(2)).map((relation) => asOption(relation)),
    ];
  } else if (word(1) === ":" && word(2) === ":") {
    options = TYPES.map((label) => ({ label, type: "keyword" }));
  } else {
    const wantsTable = BEFORE_TABLE.has(word(1) ?? "");
    const isLower = typed !== undefined && /^[a-z]/.test(before.slice(typed.from)) && !/^[A-Z]/.test(before);
    const offered = relations.filter(
      ({ schema, visible }) => !SYSTEM_SCHEMAS.includes(schema) || (wantsTable && (visible || schema === "sys")),
    );
    options = [
      ...(wantsTable ? [] : named.flatMap(({ relation }) => columnsOf(relation))),
      ...offered.map((relation) => asOption(relation, spell(relation))),
      ...[...new Set(relations.map(({ schema }) => schema))].map((schema) => ({
        ...name(schema),
        type: "schema",
        detail: "schema",
        boost: -20,
      })),
      ...(wantsTable ? [] : [...COMMON_WORDS]).map((keyword) => ({
        label: isLower ? keyword : keyword.toUpperCase(),
        type: "keyword",
        boost: 10,
      })),
      ...routines.map(({ name, signature, description }) => ({
        label: name,
        type: "function",
        info: `${signature}\n${description ?? ""}`,
        boost: -40,
      })),
    ];
  }
  // The editor has already closed a quote that was just opened.
  const to = context.pos + Number(isQuoted && script[context.pos] === '"');
  // The editor's own filter would take any name with these letters in this order, which among a thousand is mostly noise.
  const sought = (typed && nameOf(before, typed))?.toLowerCase() ?? "";
  const isSought = ({ label, boost = 0 }: Completion) =>
    boost < 0 ? `_${label}`.replace('"', "").includes(`_${sought}`) : label.toLowerCase().includes(sought);
  return { from: start + (typed?.from ?? before.length), to, options: options.filter(isSought) };
}
