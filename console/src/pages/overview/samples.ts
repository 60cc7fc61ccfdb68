/**
 * The server's figures over time. The server keeps only counters, so the console samples them and works out the rates.
 *
 * Sampling starts when the Overview is first shown, and goes on behind the other pages.
 */

import { pause } from "../../api/polling";
import { asError, type ServerError } from "../../api/request";
import { login } from "../../api/session";
import { query } from "../../api/sql";
import { createStore } from "../../values/store";
import { percentile } from "./percentile";

/** Whatever runs in the background. */
export interface Worker {
  kind: string;
  schema: string;
  name: string;
  state: string;
  lag: number | null;
  unit: string | null;
  error: string | null;
}

export interface Sample {
  time: number;
  /** For each second since the sample before. */
  statements: number | null;
  errors: number | null;
  rowsWritten: number | null;
  /** In milliseconds, over the last few samples. */
  p50: number | null;
  p99: number | null;
  memory: number | null;
  /** Of the live view that is furthest behind, in commits; and of the dataflow or sink, in rows. */
  viewLag: number | null;
  flowLag: number | null;
}

export interface Sampled {
  samples: readonly Sample[];
  workers?: Worker[];
  memoryLimit?: number;
  error?: ServerError;
}

interface Metric {
  name: string;
  label: string | null;
  value: number;
}

/** The counters at one moment. `buckets` counts the statements that took at most so many seconds. */
interface Reading {
  time: number;
  statements: number;
  errors: number;
  rowsWritten: number;
  buckets: Map<number, number>;
}

const INTERVAL = 2000;
const MOST_SAMPLES = 450;
/** The samples that a percentile is taken over. */
const LATENCY_WINDOW = 5;

// BEGIN and COMMIT are left out: they would flatter both the rate and the latency. So are the times and errors of the kind
// `other`, which holds subscriptions: those wait by design, and always end in an error.
const FIGURES = `
  SELECT (SELECT json_agg(m) FROM (
      SELECT name, coalesce(labels->>'le', labels->>'outcome') AS label, sum(value) AS value FROM sys.metrics
      WHERE name IN ('weir_statements_total', 'weir_statement_duration_seconds_bucket', 'weir_rows_written_total',
          'weir_memory_used_bytes', 'weir_memory_limit_bytes')
        AND labels->>'kind' IS DISTINCT FROM 'transaction'
        AND (labels->>'kind' IS DISTINCT FROM 'other' OR labels->>'outcome' = 'ok')
      GROUP BY 1, 2) m) AS metrics,
    (SELECT json_agg(w) FROM (
      SELECT 'live view' AS kind, schema, name, state, lag, CASE WHEN engine IS NULL THEN 'commits' ELSE 'rows' END AS unit, error
        FROM sys.live_views
      UNION ALL SELECT 'dataflow', schema, name, state, lag, 'rows', error FROM sys.dataflows
      UNION ALL SELECT 'source', schema, name, state, lag, lag_unit, error FROM sys.sources
      UNION ALL SELECT 'sink', schema, name, state, lag, lag_unit, error FROM sys.sinks
      UNION ALL SELECT 'matcher', schema, name, state, lag, 'changes', error FROM sys.matchers
      UNION ALL SELECT 'job', schema, name, state, extract(epoch FROM lag)::bigint, 'seconds', error FROM sys.jobs) w) AS workers`;

export const sampled = createStore<Sampled>({ samples: [] });
let isSampling = false;

export async function keepSampling(): Promise<void> {
  if (isSampling) return;
  isSampling = true;
  const { signal } = new AbortController();
  let readings: Reading[] = [];
  while (login.get().state === "in") {
    try {
      const [found] = await query<{ metrics: Metric[] | null; workers: Worker[] | null }>(FIGURES);
      const [metrics, workers] = [found?.metrics ?? [], found?.workers ?? []];
      const reading = readingOf(metrics);
      const last = readings.at(-1);
      // Counters start again with the server, and a hidden tab takes no samples. Either leaves a gap.
      const isGap =
        last !== undefined && (reading.statements < last.statements || reading.time - last.time > 10 * INTERVAL);
      if (isGap) readings = [];
      const sample = sampleOf(reading, readings, metrics, workers);
      const gap = isGap ? [{ ...sample, time: last.time + 1, memory: null, viewLag: null, flowLag: null }] : [];
      readings = [...readings.slice(1 - LATENCY_WINDOW), reading];
      const samples = [...sampled.get().samples, ...gap, sample].filter(
        ({ time }) => time > reading.time - MOST_SAMPLES * INTERVAL,
      );
      sampled.set({ samples, workers, memoryLimit: total(metrics, "weir_memory_limit_bytes") });
    } catch (thrown) {
      sampled.set({ ...sampled.get(), error: asError(thrown) });
    }
    // The first rates should not keep anyone waiting.
    await pause(readings.length > 0 && readings.length < 4 ? INTERVAL / 4 : INTERVAL, signal);
  }
  isSampling = false;
}

function total(metrics: Metric[], name: string, label?: string): number {
  return metrics
    .filter((one) => one.name === name && (label === undefined || one.label === label))
    .reduce((sum, { value }) => sum + value, 0);
}

function readingOf(metrics: Metric[]): Reading {
  const buckets = metrics
    .filter(({ name }) => name.endsWith("_bucket"))
    .map(({ label, value }): [number, number] => [label === "+Inf" ? Infinity : Number(label), value]);
  return {
    time: Date.now(),
    statements: total(metrics, "weir_statements_total"),
    errors: total(metrics, "weir_statements_total", "error"),
    rowsWritten: total(metrics, "weir_rows_written_total"),
    buckets: new Map(buckets.sort(([a], [b]) => a - b)),
  };
}

function sampleOf(now: Reading, earlier: Reading[], metrics: Metric[], workers: Worker[]): Sample {
  const [first, last] = [earlier[0], earlier.at(-1)];
  const rate = (counter: "statements" | "errors" | "rowsWritten") =>
    last ? (1000 * (now[counter] - last[counter])) / (now.time - last.time) : null;
  const recent = first
    ? [...now.buckets].map(([bound, count]): [number, number] => [bound, count - (first.buckets.get(bound) ?? 0)])
    : [];
  const worst = (unit: string) =>
    workers.reduce((most, worker) => (worker.unit === unit ? Math.max(most, worker.lag ?? 0) : most), 0);
  return {
    time: now.time,
    statements: rate("statements"),
    errors: rate("errors"),
    rowsWritten: rate("rowsWritten"),
    p50: percentile(recent, 0.5),
    p99: percentile(recent, 0.99),
    memory: total(metrics, "weir_memory_used_bytes"),
    viewLag: worst("commits"),
    flowLag: worst("rows"),
  };
}
