/** Links of lineage, drawn. It fills its parent. */

import { ExternalLink } from "lucide-react";
import { Graph, type GraphEdge, type GraphNode } from "../components/graph/Graph";
import { count } from "../values/format";
import { idOf, type Link, type Names, type Place } from "./lineage";
import { iconOf, isRelation, labelOf } from "./objects";

interface Props {
  label: string;
  links: readonly Link[];
  names: Names;
  /** Drawn even if nothing leads to it or from it. */
  start?: Place;
  onSelect: (place: Place) => void;
}

/** Beyond this, boxes are too small to read and slow to lay out. */
export const MOST_BOXES = 150;
const LONGEST_LABEL = 16;

export function LineageGraph({ label, links, names, start, onSelect }: Props) {
  const places = new Map(start && [[idOf(start), start]]);
  const arrows = new Map<string, GraphEdge & { makers: Set<string> }>();
  for (const { from, to, edge } of links.toSorted((one, other) => one.distance - other.distance)) {
    places.set(idOf(from), from).set(idOf(to), to);
    if (idOf(from) === idOf(to)) continue;
    const arrow = arrows.get(idOf(from) + idOf(to)) ?? { from: idOf(from), to: idOf(to), makers: new Set() };
    arrows.set(idOf(from) + idOf(to), arrow);
    // A view makes itself, so its name would only repeat that of the box.
    const maker = names.maker(edge.via);
    if (maker && !isRelation(maker)) arrow.makers.add(maker.name);
  }
  const edges = [...arrows.values()].map(({ from, to, makers }) => {
    const text = [...makers].join(", ");
    return {
      from,
      to,
      label: text.length > LONGEST_LABEL ? `${text.slice(0, LONGEST_LABEL - 1)}…` : text || undefined,
    };
  });
  const select = (id: string) => {
    const place = places.get(id);
    if (place) onSelect(place);
  };
  const nodes = [...places.values()].slice(0, MOST_BOXES).map((place) => placeNode(place, names));
  return (
    <>
      <Graph label={label} nodes={nodes} edges={edges} selected={start && idOf(start)} onSelect={select} />
      <LeftOut total={places.size} />
    </>
  );
}

/** Says so if a graph has more boxes than are drawn. */
export function LeftOut({ total }: { total: number }) {
  if (total <= MOST_BOXES) return null;
  return <p className="object-note">{`${MOST_BOXES} of ${count(total)} boxes are drawn.`}</p>;
}

export function placeNode(place: Place, names: Names): GraphNode {
  const object = names.relation(place.relation);
  const title = object ? labelOf(object) : place.relation;
  const common = { id: idOf(place), icon: object ? iconOf(object.kind) : ExternalLink };
  if (place.column !== null) return { ...common, title: place.column, detail: title };
  return { ...common, title, detail: object?.kind ?? "not in the database" };
}
