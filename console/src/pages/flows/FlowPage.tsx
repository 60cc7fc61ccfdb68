/** One flow: what stops it, its figures, its steps and its history. */

import { ArrowLeft, BookOpen } from "lucide-react";
import type { ReactNode } from "react";
import type { Loaded } from "../../api/polling";
import { Chart } from "../../components/chart/Chart";
import { Badge, IconButton } from "../../components/controls";
import { Facts, Page, Panel, Stat } from "../../components/layout";
import { Await, ErrorNote } from "../../components/states";
import { catalogRoute, labelOf } from "../../objects/objects";
import { href, navigate } from "../../shell/route";
import { ago, compact, count } from "../../values/format";
import { PauseOrResume, SkipBatch, Status, type ActionProps } from "./Actions";
import { Drawn } from "./Drawn";
import { hasRate, KEPT, lagText, rateOf, type Flow } from "./flows";
import { RunJob } from "./RunJob";
import { Runs } from "./Runs";
import { Steps } from "./Steps";
import { drawDataflow, drawFlows, objectOf, stepsOf, type Wiring } from "./wiring";

type Props = ActionProps & { wiring: Loaded<Wiring>; children: ReactNode };

export function FlowPage({ flow, wiring, onChange, children }: Props) {
  const lead = (
    <>
      <IconButton icon={ArrowLeft} label="All flows" className="flows-back" onClick={() => navigate("flows")} />
      <Badge>{flow.kind}</Badge>
      <Status flow={flow} />
    </>
  );
  const actions = (
    <>
      <IconButton icon={BookOpen} label="Documentation" onClick={() => navigate(...catalogRoute(flow))} />
      {flow.kind === "dataflow" && flow.state === "failed" && <SkipBatch flow={flow} onChange={onChange} />}
      <PauseOrResume flow={flow} onChange={onChange} />
      {flow.kind === "job" && <RunJob flow={flow} onChange={onChange} />}
    </>
  );
  return (
    <Page title={labelOf(flow)} lead={lead} actions={actions}>
      {children}
      {flow.error && <Failure flow={flow} message={flow.error} />}
      <div className="object-stats">
        {figuresOf(flow).map(([label, value]) => (
          <Stat key={label} label={label} value={value} />
        ))}
      </div>
      <Await loaded={wiring}>
        {(known) => {
          const steps = stepsOf(flow, known);
          if (flow.kind === "job") return <Runs flow={flow} steps={steps} names={known.names} />;
          if (flow.kind !== "dataflow") return <Ends flow={flow} wiring={known} />;
          const drawing = drawDataflow(flow, steps, known.names);
          return <Steps steps={steps} drawing={drawing} names={known.names} failed={flow.error_step} />;
        }}
      </Await>
      {flow.kind !== "job" && <Charts flow={flow} />}
      {flow.kind !== "job" && wiring.data && <Details flow={flow} wiring={wiring.data} />}
    </Page>
  );
}

function Failure({ flow, message }: { flow: Flow; message: string }) {
  if (flow.kind === "dataflow" && flow.state === "running") {
    return <p className="flows-skipped object-prose">It last skipped rows in {message}</p>;
  }
  const [first = "", ...more] = message.split("\n");
  const context = contextOf(flow);
  return <ErrorNote error={{ code: flow.error_code ?? "", message: first, detail: more.join("\n"), context }} />;
}

/** A dataflow's message already names the step and the batch. */
function contextOf({ kind, state, error_step, last_run }: Flow): string {
  if (kind === "job") return `Run ${last_run ?? ""} failed${error_step ? ` in step ${error_step}` : ""}.`;
  if (kind === "dataflow") return "The batch was undone. Resume tries it again.";
  return state === "running" ? "It keeps trying." : "Resume tries again.";
}

function figuresOf(flow: Flow): [string, string][] {
  const lag: [string, string] = ["Lag", lagText(flow)];
  if (flow.kind === "job") {
    return [
      ["Runs", count(flow.last_run ?? 0)],
      ["Last run", ago(flow.last_started)],
      ["Next run", ago(flow.next_run)],
      [flow.schedule ? `Schedule, ${flow.time_zone ?? ""}` : "Schedule", flow.schedule ?? "none"],
      lag,
    ];
  }
  if (flow.kind === "matcher") return [["Rows", count(flow.rows)], ["Clusters", count(flow.clusters)], lag];
  const own: [string, string] =
    flow.kind === "dataflow" ? ["Batches", count(flow.batches)] : ["Last row", ago(flow.last_row)];
  return [
    ["Rows a second", compact(rateOf(flow))],
    lag,
    ["Rows", count(flow.rows)],
    own,
    ["Rejected", count(flow.rejects)],
  ];
}

function Ends({ flow, wiring }: { flow: Flow; wiring: Wiring }) {
  return (
    <div className="panel flows-ends">
      <Drawn label="What it reads and writes" drawing={drawFlows([flow], wiring, false)} />
    </div>
  );
}

function Charts({ flow }: { flow: Flow }) {
  const x = { kind: "time" as const, values: flow.readings.map(({ time }) => time) };
  const chart = (name: string, field: "rate" | "lag", color: string) => (
    <Panel title={name}>
      <Chart
        label={name}
        kind="area"
        x={x}
        series={[{ name, values: flow.readings.map((it) => it[field]), color }]}
        format={compact}
        whole={field === "lag"}
        height={150}
        span={KEPT / 5}
      />
    </Panel>
  );
  return (
    <div className="columns">
      {hasRate(flow) && chart("Rows a second", "rate", "--series-1")}
      {chart("Lag", "lag", "--series-2")}
    </div>
  );
}

function Details({ flow, wiring }: { flow: Flow; wiring: Wiring }) {
  const object = objectOf(flow, wiring);
  const figure = (value?: number | null) => (value == null ? null : count(value));
  // What a source rejects is filed under the relation that it was meant for.
  const rejects = href("quality", "rejects", ...(object && flow.kind === "dataflow" ? [String(object.oid)] : []));
  return (
    <Panel title="Details">
      <Facts
        facts={[
          ["Comment", object?.comment],
          ["Owner", object?.owner],
          ["Connection", flow.connection],
          ["Position", flow.position],
          ["Retries", figure(flow.retries)],
          ["Lanes", figure(flow.lanes)],
          ["Recovery", flow.recovery],
          ["Conflicts", figure(flow.conflicts)],
          ["Threshold", flow.threshold],
          ["Rows learned from", figure(flow.learned_from)],
          [
            "See also",
            flow.kind === "matcher" ? (
              <a href={href("quality", "matches", flow.schema, flow.name)}>Doubtful matches</a>
            ) : (
              <a href={rejects}>Rejected rows</a>
            ),
          ],
        ]}
      />
    </Panel>
  );
}
