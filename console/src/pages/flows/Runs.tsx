/** A job's runs. The graph and the list of steps show the one that is chosen, or else the last. */

import { useState } from "react";
import { useQuery } from "../../api/polling";
import { Badge, type Tone } from "../../components/controls";
import { Panel } from "../../components/layout";
import { Await, Empty } from "../../components/states";
import { Table } from "../../components/Table";
import type { Names } from "../../objects/lineage";
import { Meter } from "../../objects/Meter";
import { count, duration, moment } from "../../values/format";
import { EVERY, type Flow, type RunState, type Step } from "./flows";
import { Steps } from "./Steps";
import { drawJob } from "./wiring";

interface Run {
  run: number;
  state: RunState;
  started: string | null;
  /** In milliseconds, so far. */
  took: number | null;
  scheduled: boolean;
  parameters: string | null;
}

interface StepRun {
  step: string;
  state: RunState;
  took: number | null;
  rows: number | null;
  attempts: number;
  error: string | null;
  error_code: string | null;
}

const TONES: Record<RunState, Tone> = { running: "accent", done: "good", failed: "bad", skipped: "plain" };

const RUNS = `
  SELECT run, min(started) AS started, bool_or(scheduled) AS scheduled, nullif(min(parameters::text), '{}') AS parameters,
    CASE WHEN bool_or(state = 'running') THEN 'running' WHEN bool_or(state = 'failed') THEN 'failed' ELSE 'done' END AS state,
    extract(epoch FROM max(CASE state WHEN 'running' THEN now() ELSE ended END) - min(started))::float8 * 1000 AS took
  FROM sys.job_runs WHERE schema = $1 AND job = $2 GROUP BY run ORDER BY run DESC LIMIT 100`;

const STEPS = `
  SELECT step, state, rows, attempts, error, error_code,
    extract(epoch FROM CASE state WHEN 'running' THEN now() ELSE ended END - started)::float8 * 1000 AS took
  FROM sys.job_runs WHERE schema = $1 AND job = $2 AND run = $3 ORDER BY started, step`;

export function Runs({ flow, steps, names }: { flow: Flow; steps: Step[]; names: Names }) {
  const [chosen, setChosen] = useState<number | null>(null);
  const runs = useQuery<Run>(RUNS, [flow.schema, flow.name], EVERY);
  const last = runs.data?.[0]?.run ?? null;
  const shown = chosen ?? last;
  const stepRuns = useQuery<StepRun>(shown === null ? null : STEPS, [flow.schema, flow.name, shown], EVERY);
  const drawing = drawJob(steps, names, (step) => {
    const found = stepRuns.data?.find((it) => it.step === step);
    return (
      found && {
        tone: TONES[found.state],
        detail: found.state + (found.took === null ? "" : ` · ${duration(found.took)}`),
      }
    );
  });
  const longest = Math.max(...(runs.data ?? []).map(({ took }) => took ?? 0));
  return (
    <>
      <Steps steps={steps} drawing={drawing} names={names} failed={stepRuns.data?.find((it) => it.error)?.step} />
      <div className="columns flows-runs">
        <Panel title="Runs" flush>
          <Await loaded={runs}>
            {(rows) =>
              rows.length === 0 ? (
                <Empty title="It has not run yet" />
              ) : (
                <Table
                  label="Runs"
                  rows={rows}
                  rowKey={({ run }) => run}
                  onSelect={({ run }) => setChosen(run === last ? null : run)}
                  isSelected={({ run }) => run === shown}
                  columns={[
                    { title: "Run", cell: ({ run }) => run },
                    // Between two steps, only the job knows that its run goes on.
                    {
                      title: "State",
                      cell: ({ run, state }) =>
                        stateBadge({ state: (run === flow.last_run && flow.last_state) || state }),
                    },
                    { title: "Started", cell: ({ started }) => moment(started) },
                    {
                      title: "Took",
                      cell: ({ took }) => (
                        <span className="row">
                          <Meter fraction={(took ?? 0) / longest} /> {duration(took)}
                        </span>
                      ),
                      wideOnly: true,
                    },
                    {
                      title: "By",
                      cell: ({ scheduled, parameters }) => (
                        <span title={parameters ?? undefined}>
                          {scheduled ? "schedule" : "hand"} <code className="muted">{parameters}</code>
                        </span>
                      ),
                      fill: true,
                      wideOnly: true,
                    },
                  ]}
                />
              )
            }
          </Await>
        </Panel>
        {shown !== null && (
          <Panel title={`Run ${shown}`} flush>
            <Await loaded={stepRuns}>{(rows) => <StepRuns rows={rows} />}</Await>
          </Panel>
        )}
      </div>
    </>
  );
}

function StepRuns({ rows }: { rows: StepRun[] }) {
  return (
    <Table
      label="Steps of the run"
      rows={rows}
      rowKey={({ step }) => step}
      columns={[
        { title: "Step", cell: ({ step }) => <span className="object-short">{step}</span> },
        { title: "State", cell: stateBadge },
        { title: "Rows", cell: ({ rows }) => count(rows), right: true, wideOnly: true },
        { title: "Took", cell: ({ took }) => duration(took), right: true, wideOnly: true },
        { title: "Tries", cell: ({ attempts }) => count(attempts), right: true, wideOnly: true },
        {
          title: "Error",
          cell: ({ error, error_code }) =>
            error && <p className="object-prose object-bad">{`${error} (${error_code ?? ""})`}</p>,
          fill: true,
        },
      ]}
    />
  );
}

function stateBadge({ state }: { state: RunState }) {
  return (
    <Badge tone={TONES[state]} dot>
      {state}
    </Badge>
  );
}
