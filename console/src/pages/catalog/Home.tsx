/** The catalog with no object chosen: how many there are of each kind, and how all data flows. */

import { Library, Network } from "lucide-react";
import { Panel, Stat } from "../../components/layout";
import { Await, Empty } from "../../components/states";
import { useEdges, useNames, wholeLink, type Place } from "../../objects/lineage";
import { LineageGraph } from "../../objects/LineageGraph";
import { byKind, catalogRoute, pluralOf, type DatabaseObject } from "../../objects/objects";
import { href, navigate } from "../../shell/route";
import { count } from "../../values/format";
import { Contents } from "./Contents";

export function Home({ objects }: { objects: DatabaseObject[] }) {
  const [edges, names] = [useEdges(), useNames(objects)];
  const members = objects.filter(({ kind }) => kind !== "schema" && kind !== "index").sort(byKind);
  if (members.length === 0) {
    return (
      <Empty icon={Library} title="The catalog is empty">
        <p>
          <a href={href("import")}>Import a file</a> or <a href={href("sql")}>create a table</a>, and its documentation
          appears here. Others' objects appear once your role has a right to them.
        </p>
      </Empty>
    );
  }
  function follow({ relation }: Place) {
    const object = names.relation(relation);
    if (object) navigate(...catalogRoute(object, "lineage"));
  }
  return (
    <div className="page-body stack">
      <div className="object-stats catalog-kinds">
        {[...new Set(members.map(({ kind }) => kind))].map((kind) => (
          <Stat key={kind} label={pluralOf(kind)} value={count(members.filter((it) => it.kind === kind).length)} />
        ))}
      </div>
      <Panel title="Lineage" flush style={edges.data?.length ? { height: 400 } : undefined}>
        <Await loaded={edges}>
          {(all) =>
            all.length === 0 ? (
              <Empty icon={Network} title="Nothing is computed from anything else yet" />
            ) : (
              <LineageGraph label="All lineage" links={all.map(wholeLink)} names={names} onSelect={follow} />
            )
          }
        </Await>
      </Panel>
      <Contents objects={members} />
    </div>
  );
}
