/** `sys.lineage` as a graph: what its names stand for, and the edges that lead to and from a place. */

import { useMemo } from "react";
import { useQuery, type Loaded } from "../api/polling";
import { CATALOG_EVERY, isRelation, type DatabaseObject } from "./objects";

export interface Edge {
  source: string;
  source_column: string | null;
  target: string;
  target_column: string | null;
  via: string;
  step: string | null;
}

/** A relation, files or a connection's table; or one column of that. */
export interface Place {
  relation: string;
  column: string | null;
}

export type Direction = "upstream" | "downstream";

export interface Link {
  from: Place;
  to: Place;
  edge: Edge;
  /** From the start of the walk, in edges. */
  distance: number;
}

export interface Names {
  /** Nothing for files, for what lies beyond a connection, and for a table that a job has yet to create. */
  relation: (spelled: string) => DatabaseObject | undefined;
  maker: (via: string) => DatabaseObject | undefined;
}

export function useEdges(): Loaded<Edge[]> {
  return useQuery("SELECT * FROM sys.lineage", [], CATALOG_EVERY);
}

export function useNames(objects: readonly DatabaseObject[]): Names {
  return useMemo(() => {
    const relations = new Map(objects.filter(isRelation).map((object) => [object.spelled, object]));
    const makers = new Map(objects.map((object) => [viaOf(object), object]));
    return { relation: (spelled) => relations.get(spelled), maker: (via) => makers.get(via) };
  }, [objects]);
}

export function viaOf({ kind, spelled }: DatabaseObject): string {
  return `${kind} ${spelled}`;
}

export function idOf({ relation, column }: Place): string {
  return JSON.stringify([relation, column]);
}

/** The links that `upstream` or `downstream` would follow, the nearest first. With no column, they join whole relations. */
export function walk(edges: readonly Edge[], start: Place, direction: Direction): Link[] {
  const isUp = direction === "upstream";
  const byRelation = new Map<string, Edge[]>();
  for (const edge of edges) {
    const near = isUp ? edge.target : edge.source;
    if (!byRelation.get(near)?.push(edge)) byRelation.set(near, [edge]);
  }
  const [links, seen, queue] = [[] as Link[], new Set([idOf(start)]), [{ place: start, distance: 1 }]];
  for (const { place, distance } of queue) {
    for (const edge of byRelation.get(place.relation) ?? []) {
      const [near, far] = isUp ? [edge.target_column, edge.source_column] : [edge.source_column, edge.target_column];
      // The count of a relation's rows does not come from any one column.
      if (place.column !== null && near !== place.column && (near !== null || far !== null)) continue;
      const next = { relation: isUp ? edge.source : edge.target, column: place.column === null ? null : far };
      links.push({ from: isUp ? next : place, to: isUp ? place : next, edge, distance });
      if (!seen.has(idOf(next))) queue.push({ place: next, distance: distance + 1 });
      seen.add(idOf(next));
    }
  }
  return links;
}

/** An edge as a link between whole relations. */
export function wholeLink(edge: Edge): Link {
  const [from, to] = [edge.source, edge.target].map((relation) => ({ relation, column: null })) as [Place, Place];
  return { from, to, edge, distance: 1 };
}
