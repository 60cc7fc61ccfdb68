/** Every flow, in one graph and in a list. */

import { Workflow } from "lucide-react";
import { useState } from "react";
import type { Loaded } from "../../api/polling";
import { Code } from "../../components/Code";
import { SearchBox } from "../../components/controls";
import { Panel, Stat } from "../../components/layout";
import { Await, Empty } from "../../components/states";
import { Table } from "../../components/Table";
import { ObjectLink } from "../../objects/ObjectLink";
import { flowRoute, labelOf } from "../../objects/objects";
import { navigate } from "../../shell/route";
import { compact, count } from "../../values/format";
import { PauseOrResume, Status } from "./Actions";
import { Drawn } from "./Drawn";
import { activityOf, keyOf, lagText, rateOf, statusOf, type Flow } from "./flows";
import { drawFlows, type Wiring } from "./wiring";

interface Props {
  flows: Flow[];
  wiring: Loaded<Wiring>;
  onChange: () => void;
}

const EXAMPLE =
  "CREATE DATAFLOW keep_large AS\n  INSERT INTO large_orders\n  SELECT * FROM orders\n  WHERE amount > 100;";

export function AllFlows({ flows, wiring, onChange }: Props) {
  const [text, setText] = useState("");
  if (flows.length === 0) {
    return (
      <Empty icon={Workflow} title="There are no flows that you may watch">
        <p>Dataflows, jobs, sources, sinks and matchers appear here. This one would follow a stream named orders:</p>
        <Code sql={EXAMPLE} />
      </Empty>
    );
  }
  const sought = text.trim().toLowerCase();
  const shown = flows.filter((flow) =>
    `${flow.kind} ${labelOf(flow)} ${statusOf(flow).word}`.toLowerCase().includes(sought),
  );
  const tally = (word: string) => flows.filter((flow) => statusOf(flow).word === word).length;
  const rates = flows.map(rateOf).filter((rate) => rate !== null);
  return (
    <>
      <div className="object-stats">
        <Stat label="Flows" value={count(flows.length)} />
        <Stat label="Running" value={count(tally("running"))} />
        <Stat label="Paused" value={count(tally("paused"))} />
        <Stat
          label="Failed"
          value={<data className={tally("failed") ? "object-bad" : ""}>{count(tally("failed"))}</data>}
        />
        <Stat label="Rows a second" value={compact(rates.length ? rates.reduce((sum, rate) => sum + rate) : null)} />
      </div>
      <div className="panel flows-graph">
        <Await loaded={wiring}>{(known) => <Drawn label="All flows" drawing={drawFlows(shown, known, true)} />}</Await>
      </div>
      <Panel title="Flows" actions={<SearchBox label="Name, kind or state" value={text} onChange={setText} />} flush>
        {shown.length === 0 ? (
          <Empty title="Nothing matches" />
        ) : (
          <Table
            label="Flows"
            rows={shown}
            rowKey={keyOf}
            onSelect={(flow) => navigate(...flowRoute(flow))}
            columns={[
              { title: "Name", cell: (flow) => <ObjectLink object={flow} route={flowRoute(flow)} /> },
              { title: "Kind", cell: ({ kind }) => <span className="muted">{kind}</span>, wideOnly: true },
              { title: "State", cell: (flow) => <Status flow={flow} /> },
              { title: "Activity", cell: activityOf, right: true, wideOnly: true },
              { title: "Lag", cell: lagText, right: true, wideOnly: true },
              {
                title: "Error",
                cell: ({ error, state }) => (
                  <span className={state === "failed" ? "object-bad" : "muted"} title={error ?? undefined}>
                    {error}
                  </span>
                ),
                fill: true,
                wideOnly: true,
              },
              { title: "", cell: (flow) => <PauseOrResume flow={flow} onChange={onChange} isBrief />, right: true },
            ]}
          />
        )}
      </Panel>
    </>
  );
}
