/** What follows from a broken expectation: the stored rows that break it, and all that is computed from its table. */

import { RefreshCw } from "lucide-react";
import { useState } from "react";
import { quoteName, quoteText } from "../../api/quote";
import { Code } from "../../components/Code";
import { Button, IconButton } from "../../components/controls";
import { Panel } from "../../components/layout";
import { Await, Empty } from "../../components/states";
import { useEdges, useNames, walk, type Place } from "../../objects/lineage";
import { LineageGraph } from "../../objects/LineageGraph";
import { catalogRoute, type DatabaseObject } from "../../objects/objects";
import { Rows, useRows } from "../../objects/Rows";
import { href, navigate } from "../../shell/route";
import { plural } from "../../values/format";
import type { Expectation } from "./Expectations";

interface Props {
  expectation: Expectation;
  table: DatabaseObject | undefined;
  objects: DatabaseObject[];
}

const MOST_ROWS = 1000;

export function Consequences({ expectation: { schema, name, definition, on_violation }, table, objects }: Props) {
  const [edges, names] = [useEdges(), useNames(objects)];
  const [isWanted, setWanted] = useState(false);
  const rows = useRows(
    isWanted ? `SELECT * FROM pg_catalog.violations(${quoteText(quoteName(schema, name))}) LIMIT ${MOST_ROWS}` : null,
  );
  const start = { relation: table?.spelled ?? "", column: null };
  function follow({ relation }: Place) {
    const object = names.relation(relation);
    if (object) navigate(...catalogRoute(object));
  }
  const found = rows.data?.rows.length;
  return (
    <div className="columns quality-consequences">
      <Panel
        title="Stored rows that break it"
        lead={
          found ? (
            <span className="muted small">
              {found < MOST_ROWS ? plural(found, "row") : `the first ${plural(found, "row")}`}
            </span>
          ) : null
        }
        actions={isWanted && <IconButton icon={RefreshCw} label="Look again" onClick={rows.refresh} />}
        flush
      >
        <div className="quality-condition">
          <Code sql={definition} />
        </div>
        {isWanted ? (
          <Await loaded={rows}>
            {(result) =>
              result.rows.length === 0 ? (
                <Empty title="No stored row breaks it" />
              ) : (
                <Rows label="Violations" result={result} />
              )
            }
          </Await>
        ) : (
          <Empty title="Finding them reads every row">
            <Button onClick={() => setWanted(true)}>Find them</Button>
          </Empty>
        )}
        {on_violation === "reject" && table && (
          <p className="object-note">
            Those that it kept out are among the{" "}
            <a href={href("quality", "rejects", String(table.oid))}>rejected rows</a>.
          </p>
        )}
      </Panel>
      <Panel title="What it affects" flush>
        <Await loaded={edges}>
          {(all) => {
            const links = walk(all, start, "downstream");
            if (links.length === 0) return <Empty title="Nothing that you may see is computed from its rows" />;
            return <LineageGraph label="What it affects" links={links} names={names} start={start} onSelect={follow} />;
          }}
        </Await>
      </Panel>
    </div>
  );
}
