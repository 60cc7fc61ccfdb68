/** The objects that the role may see, and the routes to them. */

import {
  Activity,
  ArrowRightFromLine,
  ArrowRightToLine,
  Box,
  BrainCircuit,
  CalendarClock,
  Eye,
  Folder,
  GitMerge,
  Hash,
  KeyRound,
  Layers,
  ListTree,
  Plug,
  Shapes,
  ShieldCheck,
  SquareFunction,
  Table2,
  Waves,
  Workflow,
  type LucideIcon,
} from "lucide-react";
import { useQuery, type Loaded } from "../api/polling";

export interface DatabaseObject {
  oid: number;
  kind: string;
  schema: string;
  name: string;
  /** Of a routine. */
  arguments: string | null;
  /** The table of an index or an expectation. */
  relation: string | null;
  owner: string;
  comment: string | null;
  /** Its name as `sys.lineage` has it. */
  spelled: string;
}

export type Named = Pick<DatabaseObject, "kind" | "schema" | "name"> & { arguments?: string | null };

/** In the order in which they are listed. */
const ICONS = new Map<string, LucideIcon>([
  ["table", Table2],
  ["stream", Waves],
  ["live view", Activity],
  ["view", Eye],
  ["materialized view", Layers],
  ["matcher", GitMerge],
  ["dataflow", Workflow],
  ["job", CalendarClock],
  ["source", ArrowRightToLine],
  ["sink", ArrowRightFromLine],
  ["expectation", ShieldCheck],
  ["model", BrainCircuit],
  ["function", SquareFunction],
  ["procedure", SquareFunction],
  ["aggregate", SquareFunction],
  ["type", Shapes],
  ["domain", Shapes],
  ["sequence", Hash],
  ["index", ListTree],
  ["connection", Plug],
  ["secret", KeyRound],
  ["token", KeyRound],
  ["schema", Folder],
]);
const KINDS = [...ICONS.keys()];
const RELATIONS = ["table", "stream", "live view", "view", "materialized view", "matcher"];
const FLOWS = ["dataflow", "job", "source", "sink", "matcher"];

const OBJECTS = `
  SELECT oid::int8, kind, schema, name, arguments, relation, owner, comment,
    CASE WHEN kind IN (${RELATIONS.map((kind) => `'${kind}'`).join(", ")}) THEN oid::regclass::text
         WHEN schema = ANY (current_schemas(true)::text[]) THEN quote_ident(name)
         ELSE quote_ident(schema) || '.' || quote_ident(name) END AS spelled
  FROM sys.objects ORDER BY schema, name, arguments`;

/** How often definitions are read again, in milliseconds. */
export const CATALOG_EVERY = 10_000;

export function useObjects(): Loaded<DatabaseObject[]> {
  return useQuery(OBJECTS, [], CATALOG_EVERY);
}

export function iconOf(kind: string): LucideIcon {
  return ICONS.get(kind) ?? Box;
}

export function byKind(one: { kind: string }, other: { kind: string }): number {
  const rank = (kind: string) => (KINDS.includes(kind) ? KINDS.indexOf(kind) : KINDS.length);
  return rank(one.kind) - rank(other.kind);
}

export function pluralOf(kind: string): string {
  return kind === "index" ? "indexes" : kind.endsWith("s") ? kind : `${kind}s`;
}

export function isRelation({ kind }: Named): boolean {
  return RELATIONS.includes(kind);
}

export function isFlow({ kind }: Named): boolean {
  return FLOWS.includes(kind);
}

/** For people: without `public`, and without quotes. */
export function labelOf({ kind, schema, name }: Named): string {
  return schema === "public" || kind === "schema" ? name : `${schema}.${name}`;
}

/** Objects of different kinds may share a name, and so may routines with different arguments. */
export function catalogRoute(object: Named, ...more: string[]): string[] {
  const kind = object.arguments == null ? object.kind : `${object.kind}(${object.arguments})`;
  return ["catalog", object.schema, object.name, kind, ...more];
}

export function flowRoute({ kind, schema, name }: Named): string[] {
  return ["flows", schema, name, kind];
}
