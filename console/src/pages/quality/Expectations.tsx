/** Every expectation with its counts, the most broken first, and under them the one that is chosen. */

import { ShieldCheck } from "lucide-react";
import { useState } from "react";
import { useQuery } from "../../api/polling";
import { Code, SqlText } from "../../components/Code";
import { Badge, SearchBox } from "../../components/controls";
import { Panel, Stat } from "../../components/layout";
import { Await, Empty } from "../../components/states";
import { Table } from "../../components/Table";
import { Meter } from "../../objects/Meter";
import { ObjectLink } from "../../objects/ObjectLink";
import { isRelation, type DatabaseObject } from "../../objects/objects";
import { href, navigate } from "../../shell/route";
import { count, percent } from "../../values/format";
import { Consequences } from "./Consequences";
import { EVERY, History } from "./History";

export interface Expectation {
  schema: string;
  name: string;
  relation: string;
  on_violation: string;
  checked: number;
  violated: number;
  definition: string;
}

const EXPECTATIONS = "SELECT * FROM sys.expectations ORDER BY violated DESC, schema, name";
const EXAMPLE = "CREATE EXPECTATION has_email ON customers\n  CHECK (is_email(email)) ON VIOLATION REJECT;";

export function Expectations({ objects, path }: { objects: DatabaseObject[]; path: string[] }) {
  const loaded = useQuery<Expectation>(EXPECTATIONS, [], EVERY);
  const [text, setText] = useState("");
  const tableOf = ({ schema, relation }: Expectation) =>
    objects.find((object) => object.name === relation && object.schema === schema && isRelation(object));
  return (
    <Await loaded={loaded}>
      {(all) => {
        if (all.length === 0) {
          return (
            <Empty icon={ShieldCheck} title="There are no expectations on what you may read">
              <p>
                An expectation counts the rows that break a rule, and can set them aside. A table's profile in the{" "}
                <a href={href("catalog")}>catalog</a> suggests some.
              </p>
              <Code sql={EXAMPLE} />
            </Empty>
          );
        }
        const chosen = all.find(({ schema, name }) => schema === path[0] && name === path[1]);
        const sought = text.trim().toLowerCase();
        const rows = all.filter((it) =>
          `${it.name} ${it.schema}.${it.relation} ${it.definition}`.toLowerCase().includes(sought),
        );
        const sum = (field: "checked" | "violated") => all.reduce((total, it) => total + it[field], 0);
        return (
          <>
            <div className="object-stats">
              <Stat label="Expectations" value={count(all.length)} />
              <Stat label="Ever broken" value={count(all.filter(({ violated }) => violated > 0).length)} />
              <Stat label="Checks" value={count(sum("checked"))} />
              <Stat label="Violations" value={count(sum("violated"))} />
              <Stat label="Passed" value={passed(sum("checked"), sum("violated"))} />
            </div>
            <Panel
              title="Expectations"
              className="quality-list"
              actions={<SearchBox label="Search" value={text} onChange={setText} />}
              flush
            >
              <Table
                label="Expectations"
                rows={rows}
                rowKey={({ schema, name }) => JSON.stringify([schema, name])}
                isSelected={(it) => it === chosen}
                onSelect={(it) => navigate("quality", "expectations", ...(it === chosen ? [] : [it.schema, it.name]))}
                columns={[
                  { title: "Name", cell: ({ name }) => <span className="object-short quality-name">{name}</span> },
                  {
                    title: "On",
                    cell: (it) => {
                      const table = tableOf(it);
                      return table ? <ObjectLink object={table} /> : it.relation;
                    },
                    wideOnly: true,
                  },
                  {
                    title: "Condition",
                    cell: ({ definition }) => <SqlText sql={definition} />,
                    fill: true,
                    wideOnly: true,
                  },
                  { title: "If broken", cell: ({ on_violation }) => <Badge>{on_violation}</Badge>, wideOnly: true },
                  { title: "Checked", cell: ({ checked }) => count(checked), right: true, wideOnly: true },
                  {
                    title: "Violated",
                    cell: ({ violated }) => (
                      <span className={violated ? "object-bad" : "muted"}>{count(violated)}</span>
                    ),
                    right: true,
                  },
                  {
                    title: "Passed",
                    cell: ({ checked, violated }) => (
                      <span className="row">
                        <Meter fraction={1 - violated / checked} tone="good" />
                        {passed(checked, violated)}
                      </span>
                    ),
                  },
                ]}
              />
              {rows.length === 0 && <Empty title="Nothing matches" />}
            </Panel>
            <History expectation={chosen} />
            {chosen ? (
              <Consequences key={JSON.stringify(path)} expectation={chosen} table={tableOf(chosen)} objects={objects} />
            ) : (
              <p className="muted small">Choose an expectation to see the rows that break it, and what they affect.</p>
            )}
          </>
        );
      }}
    </Await>
  );
}

/** Rounded down, so that one violation among many never shows as 100%. */
function passed(checked: number, violated: number): string {
  return percent(Math.floor(((checked - violated) * 1000) / checked) / 1000);
}
