/** What a relation or a column comes from, and what comes from it. Choosing a box moves there. */

import { Network } from "lucide-react";
import { useState } from "react";
import { Panel } from "../../components/layout";
import { Await, Empty } from "../../components/states";
import { Table } from "../../components/Table";
import { useEdges, useNames, walk, type Direction, type Edge, type Names, type Place } from "../../objects/lineage";
import { LineageGraph } from "../../objects/LineageGraph";
import { ObjectLink } from "../../objects/ObjectLink";
import { catalogRoute, isRelation, type DatabaseObject } from "../../objects/objects";
import { href, navigate } from "../../shell/route";
import { count } from "../../values/format";
import { createStore, useStore } from "../../values/store";
import { useColumns } from "./columns";

interface Props {
  object: DatabaseObject;
  objects: DatabaseObject[];
  column: string | null;
}

const DIRECTIONS: Direction[] = ["upstream", "downstream"];
const MOST_EDGES = 300;

/** It holds while one follows the graph from object to object. */
const reach = createStore({ direction: "", depth: Infinity });

export function Lineage({ object, objects, column }: Props) {
  const [edges, names, columns] = [useEdges(), useNames(objects), useColumns(object)];
  const { direction, depth } = useStore(reach);
  // Files and the like have no page, so the graph moves to them in place.
  const [outside, setOutside] = useState<Place | null>(null);
  const start = outside ?? { relation: object.spelled, column };

  function follow({ relation, column }: Place) {
    const next = names.relation(relation);
    setOutside(next ? null : { relation, column });
    if (next) navigate(...catalogRoute(next, "lineage", ...(column === null ? [] : [column])));
  }
  return (
    <>
      <div className="object-bar">
        <select
          aria-label="Column"
          value={column ?? ""}
          onChange={(event) => follow({ relation: object.spelled, column: event.target.value || null })}
        >
          <option value="">The whole {object.kind}</option>
          {columns.data?.map(({ name }) => (
            <option key={name} value={name}>
              {name}
            </option>
          ))}
        </select>
        <select
          aria-label="Direction"
          value={direction}
          onChange={(event) => reach.set({ depth, direction: event.target.value })}
        >
          <option value="">Both ways</option>
          <option value="upstream">Upstream</option>
          <option value="downstream">Downstream</option>
        </select>
        <select
          aria-label="Distance"
          value={depth}
          onChange={(event) => reach.set({ direction, depth: Number(event.target.value) })}
        >
          <option value={Infinity}>To the end</option>
          {[1, 2, 3].map((steps) => (
            <option key={steps} value={steps}>
              {steps} away
            </option>
          ))}
        </select>
      </div>
      <Await loaded={edges}>
        {(all) => {
          const ways = DIRECTIONS.filter((way) => !direction || way === direction);
          const links = ways.flatMap((way) => walk(all, start, way)).filter(({ distance }) => distance <= depth);
          if (links.length === 0 && !outside) {
            return (
              <Empty icon={Network} title={`There is no lineage ${direction || "here"}`}>
                <p>It comes from the definitions of the views, dataflows, jobs, sources and sinks that you may see.</p>
              </Empty>
            );
          }
          const direct = [...new Set(links.filter(({ distance }) => distance === 1).map(({ edge }) => edge))];
          return (
            <>
              <div className="panel catalog-graph">
                <LineageGraph label="Lineage" links={links} names={names} start={start} onSelect={follow} />
              </div>
              <Edges edges={direct} names={names} />
            </>
          );
        }}
      </Await>
    </>
  );
}

function Edges({ edges, names }: { edges: Edge[]; names: Names }) {
  function end(relation: string, column: string | null) {
    const object = names.relation(relation);
    return (
      <span className="row">
        {object ? (
          <ObjectLink object={object} route={catalogRoute(object, "lineage")} />
        ) : (
          <span className="object-short">{relation}</span>
        )}
        {column === null ? (
          <span className="null">rows</span>
        ) : (
          <a className="object-short mono" href={object && href(...catalogRoute(object, "lineage", column))}>
            {column}
          </a>
        )}
      </span>
    );
  }
  function maker({ via, step }: Edge) {
    const object = names.maker(via);
    if (!object || isRelation(object)) return <span className="muted">{object ? "its definition" : via}</span>;
    return (
      <>
        <ObjectLink object={object} /> {step && <span className="muted">step {step}</span>}
      </>
    );
  }
  return (
    <Panel title="Nearest columns" flush>
      <Table
        label="Nearest columns"
        rows={edges.slice(0, MOST_EDGES)}
        rowKey={(_, index) => index}
        columns={[
          { title: "From", cell: (edge) => end(edge.source, edge.source_column) },
          { title: "To", cell: (edge) => end(edge.target, edge.target_column) },
          { title: "By", cell: maker, fill: true, wideOnly: true },
        ]}
      />
      {edges.length > MOST_EDGES && (
        <p className="object-note">{count(edges.length - MOST_EDGES)} more are in sys.lineage.</p>
      )}
    </Panel>
  );
}
