/** Dataflows, jobs, sources, sinks and matchers as one list. Their rates come from successive readings of a counter. */

import { usePolled, useQuery, type Loaded } from "../../api/polling";
import { query } from "../../api/sql";
import type { Tone } from "../../components/controls";
import { CATALOG_EVERY, type Named } from "../../objects/objects";
import { ago, compact, count, plural } from "../../values/format";

/** A row of its kind's system view. Those columns that only some kinds have are optional. */
export interface Flow extends Named {
  state: "running" | "paused" | "failed";
  /** A job's is an interval. */
  lag: number | string | null;
  lag_unit?: string | null;
  error: string | null;
  error_code: string | null;
  error_step?: string | null;
  error_batch?: number | null;
  rows?: number | null;
  rejects?: number;
  batches?: number;
  conflicts?: number;
  lanes?: number;
  recovery?: string;
  connection?: string;
  position?: string | null;
  retries?: number;
  last_row?: string | null;
  threshold?: number;
  clusters?: number | null;
  learned_from?: number | null;
  schedule?: string | null;
  time_zone?: string;
  next_run?: string | null;
  last_run?: number | null;
  last_state?: RunState | null;
  last_started?: string | null;
  definition?: string;
  /** The oldest first. */
  readings: Reading[];
}

export type RunState = "running" | "done" | "failed" | "skipped";

export interface Reading {
  time: number;
  rows: number | null;
  /** Rows a second, since the reading before. */
  rate: number | null;
  lag: number | null;
}

/** A row of `sys.steps`. */
export interface Step extends Named {
  step: string;
  cue: "window" | "row" | "batch" | "timer" | "run" | "failure";
  after: string[];
  reads: string[];
  writes: string[];
  definition: string | null;
}

export const EVERY = 2000;
/** How far back the readings go, in milliseconds. */
export const KEPT = 300_000;

const FLOWS = ["dataflow", "job", "source", "sink", "matcher"]
  .map((kind) => `SELECT '${kind}' AS kind, to_jsonb(it) AS fields FROM sys.${kind}s it`)
  .join(" UNION ALL ");

/** They outlive the page, so that a look at another one only leaves a gap. */
let readings = new Map<string, Reading[]>();

export function useFlows(): Loaded<Flow[]> {
  return usePolled("flows", load, EVERY);
}

export function useSteps(): Loaded<Step[]> {
  return useQuery("SELECT * FROM sys.steps ORDER BY position", [], CATALOG_EVERY);
}

export function keyOf({ kind, schema, name }: Named): string {
  return JSON.stringify([kind, schema, name]);
}

/** To `sys.jobs`, a job that only waits for its next run is `running` too. */
export function statusOf(flow: Flow): { word: string; tone: Tone } {
  if (flow.kind === "job" && flow.last_state === "running") return { word: "running", tone: "good" };
  if (flow.state === "failed") return { word: "failed", tone: "bad" };
  if (flow.state === "paused") return { word: "paused", tone: "warn" };
  if (flow.kind === "job") return { word: flow.schedule ? "scheduled" : "idle", tone: "plain" };
  if (flow.connection !== undefined && flow.error) return { word: "retrying", tone: "warn" };
  return { word: "running", tone: "good" };
}

/** Whether `rows` counts what it has moved. */
export function hasRate({ kind }: Named): boolean {
  return kind !== "job" && kind !== "matcher";
}

export function rateOf(flow: Flow): number | null {
  return flow.readings.at(-1)?.rate ?? null;
}

export function lagText({ kind, lag, lag_unit }: Flow): string {
  if (typeof lag === "string") return /[1-9]/.test(lag) ? lag.replace(/\.\d+$/, "") : "–";
  if (lag === null) return "–";
  const unit = lag_unit ?? (kind === "matcher" ? "changes" : "rows");
  return `${count(lag)} ${lag === 1 ? unit.replace(/s$/, "") : unit}`;
}

/** What it is doing, in a few words. */
export function activityOf(flow: Flow): string {
  if (flow.kind === "job") return flow.last_started ? `ran ${ago(flow.last_started)}` : "never run";
  if (flow.kind === "matcher") return flow.clusters == null ? "–" : plural(flow.clusters, "cluster");
  return `${compact(rateOf(flow))} rows/s`;
}

async function load(signal: AbortSignal): Promise<Flow[]> {
  const rows = await query<{ kind: string; fields: Omit<Flow, "kind" | "readings"> }>(FLOWS, [], signal);
  const flows = rows.map(({ kind, fields }) => withReading({ ...fields, kind }, Date.now()));
  readings = new Map(flows.map((flow) => [keyOf(flow), flow.readings]));
  return flows.sort((one, other) => one.name.localeCompare(other.name));
}

function withReading(flow: Omit<Flow, "readings">, time: number): Flow {
  const kept = (readings.get(keyOf(flow)) ?? []).filter((reading) => reading.time > time - KEPT);
  const [last, rows] = [kept.at(-1), hasRate(flow) ? (flow.rows ?? null) : null];
  // An action asks again at once, and so short a span would give a wild rate.
  if (last && time - last.time < EVERY / 2) return { ...flow, readings: kept };
  // A counter starts again with the server.
  const rate = last?.rows == null || rows === null ? null : (Math.max(0, rows - last.rows) * 1000) / (time - last.time);
  return { ...flow, readings: [...kept, { time, rows, rate, lag: typeof flow.lag === "number" ? flow.lag : null }] };
}
