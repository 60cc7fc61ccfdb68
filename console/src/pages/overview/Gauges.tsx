/** Throughput, latency, memory and lag: each the latest figures over their chart. */

import { useMemo } from "react";
import { Chart } from "../../components/chart/Chart";
import { bytes, compact, duration, percent } from "../../values/format";
import type { Sample, Sampled } from "./samples";

interface Line {
  field: Exclude<keyof Sample, "time">;
  name: string;
  color: string;
}

interface Props {
  title: string;
  lines: readonly Line[];
  format: (value: number | null | undefined) => string;
  note?: string;
  binary?: boolean;
  whole?: boolean;
  samples: readonly Sample[];
}

const [FIRST, SECOND] = ["--series-1", "--series-2"];
const THROUGHPUT: Line[] = [
  { field: "statements", name: "statements/s", color: FIRST },
  { field: "rowsWritten", name: "rows written/s", color: SECOND },
];
const LATENCY: Line[] = [
  { field: "p50", name: "p50", color: FIRST },
  { field: "p99", name: "p99", color: SECOND },
];
const MEMORY: Line[] = [{ field: "memory", name: "in use", color: FIRST }];
const LAG: Line[] = [
  { field: "viewLag", name: "commits (views)", color: FIRST },
  { field: "flowLag", name: "rows (flows)", color: SECOND },
];

export function Gauges({ samples, memoryLimit }: Sampled) {
  const { errors, memory } = samples.at(-1) ?? {};
  const share = memory != null && memoryLimit ? memory / memoryLimit : undefined;
  const ofLimit =
    share === undefined ? undefined : `${share < 0.001 ? "under 0.1%" : percent(share)} of ${bytes(memoryLimit)}`;
  return (
    <div className="gauges">
      <Gauge
        title="Throughput"
        lines={THROUGHPUT}
        format={compact}
        samples={samples}
        note={errors ? `${compact(errors)} errors/s` : undefined}
      />
      <Gauge title="Latency" lines={LATENCY} format={duration} samples={samples} />
      <Gauge title="Memory" lines={MEMORY} format={bytes} samples={samples} note={ofLimit} binary />
      <Gauge title="Lag" lines={LAG} format={compact} samples={samples} note="the furthest behind" whole />
    </div>
  );
}

function Gauge({ title, lines, format, note, binary, whole, samples }: Props) {
  const x = useMemo(() => ({ kind: "time" as const, values: samples.map(({ time }) => time) }), [samples]);
  const series = useMemo(
    () => lines.map((line) => ({ ...line, values: samples.map((sample) => sample[line.field]) })),
    [lines, samples],
  );
  return (
    <section className="panel gauge" aria-label={title}>
      <div className="row">
        <h2 className="grow">{title}</h2>
        <span className="clip muted small wide-only">{note}</span>
      </div>
      <div className="gauge-figures">
        {lines.map(({ field, name, color }) => (
          <div key={field} className="stat">
            <strong className="clip">{format(samples.at(-1)?.[field])}</strong>
            <span className="clip">
              <i style={{ background: `var(${color})` }} />
              {name}
            </span>
          </div>
        ))}
      </div>
      <Chart
        label={`${title} over time`}
        kind="area"
        x={x}
        series={series}
        format={format}
        span={10_000}
        binary={binary}
        whole={whole}
        legend={false}
      />
    </section>
  );
}
