/** What a chart is given, and uPlot's options for it. */

import uPlot from "uplot";
import { token } from "../../shell/theme";

export type ChartKind = "line" | "area" | "bar" | "scatter";

/** Times are milliseconds since 1970, shown in the browser's zone unless `utc`. Times and numbers must ascend. */
export type Axis =
  { kind: "time" | "number"; values: number[]; utc?: boolean } | { kind: "category"; values: string[] };

export interface Series {
  name: string;
  /** One for each value of the axis. A null is a gap; a line runs on through an undefined. */
  values: (number | null | undefined)[];
  /** A token, such as `--bad`. */
  color?: string;
}

export interface ChartProps {
  label: string;
  kind: ChartKind;
  x: Axis;
  series: readonly Series[];
  /** For values, on the axis and in the tooltip. */
  format?: (value: number) => string;
  height?: number;
  legend?: boolean;
  /** The least span of the time axis, so that the first samples do not stretch across it. */
  span?: number;
  /** The values are sizes in bytes, so ticks fall on powers of two. */
  binary?: boolean;
  /** The values are counts, so ticks fall on whole numbers. */
  whole?: boolean;
}

export function colorOf({ color }: Pick<Series, "color">, index: number): string {
  return color ?? `--series-${(index % 8) + 1}`;
}

const CHARACTER_WIDTH = 6.4;
const short = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 6 });
const POWERS_OF_TWO = Array.from({ length: 50 }, (_, power) => 2 ** power);
const WHOLE_STEPS = Array.from({ length: 16 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();
const [SECOND, MINUTE, DAY] = [1000, 60_000, 86_400_000];
/** For each least step between ticks, its label; and a second line where the year or the day changes. */
const TIME_LABELS = [
  [365 * DAY, "{YYYY}", null, null, null, null, null, null, 1],
  [28 * DAY, "{MMM} {YYYY}", null, null, null, null, null, null, 1],
  [DAY, "{MMM} {D}", null, null, null, null, null, null, 1],
  [60 * MINUTE, "{HH}:{mm}", "{MMM} {D} {HH}:{mm}", null, "{MMM} {D}", null, null, null, 0],
  [MINUTE, "{HH}:{mm}", null, null, null, null, null, null, 1],
  [SECOND, "{HH}:{mm}:{ss}", null, null, null, null, null, null, 1],
  [1, "{mm}:{ss}.{fff}", null, null, null, null, null, null, 1],
];

/** `now` gives the chart's latest properties, since the options outlive a change of data. */
export function plotOptions(
  now: () => ChartProps,
  hidden: readonly string[],
  width: number,
  height: number,
): uPlot.Options {
  const { kind, x, series, binary, whole } = now();
  const isTiny = width < 220;
  const shown = series.filter(({ name }) => !hidden.includes(name));
  const axis = { stroke: token("--muted"), font: `11px ${token("--sans")}`, ticks: { show: false }, gap: 4 };
  const fromZero = kind !== "scatter";
  return {
    width,
    height,
    ms: 1,
    // The last label of an axis may be centred on its end.
    padding: isTiny ? [8, 10, 10, 0] : [8, x.kind === "category" ? 8 : 26, 0, 0],
    legend: { show: false },
    cursor: {
      y: false,
      points: { show: kind === "bar" ? false : undefined, size: 6 },
      drag: { x: x.kind !== "category", y: false },
    },
    ...(x.kind === "time" && x.utc && { tzDate: (time: number) => uPlot.tzDate(new Date(time), "Etc/UTC") }),
    scales: {
      x: { time: x.kind === "time", range: (plot, low, high) => rangeOfX(now(), plot, low, high) },
      y: {
        range: (_, low: number | null, high: number | null) => {
          if (low === null || high === null || (low === 0 && high === 0)) return [0, 1];
          return uPlot.rangeNum(fromZero ? Math.min(0, low) : low, fromZero ? Math.max(0, high) : high, 0.1, true);
        },
      },
    },
    axes: [
      {
        ...axis,
        show: !isTiny,
        size: 22,
        grid: { show: false },
        space: 84,
        ...(x.kind === "time" && { values: TIME_LABELS }),
        ...(x.kind === "category" && categoryTicks(now)),
      },
      {
        ...axis,
        grid: { stroke: token("--faint-line"), width: 1 },
        space: height < 200 ? 22 : 40,
        ...(binary && { incrs: POWERS_OF_TWO }),
        ...(whole && { incrs: WHOLE_STEPS }),
        values: (_, ticks) => ticks.map((tick) => now().format?.(tick) ?? short.format(tick)),
        size: (_, labels: string[] | null) =>
          10 + CHARACTER_WIDTH * Math.max(2, ...(labels ?? []).map(({ length }) => length)),
      },
    ],
    series: [
      {},
      ...series.map((one, index): uPlot.Series => {
        const color = token(colorOf(one, index));
        const base = { show: shown.includes(one), stroke: color };
        if (kind === "bar")
          return {
            ...base,
            fill: color,
            width: 0,
            points: { show: false },
            paths: bars(shown.indexOf(one), shown.length),
          };
        if (kind === "scatter")
          return { ...base, paths: () => null, points: { show: true, size: 5, width: 0, fill: `${color}b0` } };
        return {
          ...base,
          width: 1.5,
          fill: kind === "area" ? `${color}22` : undefined,
          points: { show: false, size: 4, fill: color, filter: lonePoints },
        };
      }),
    ],
  };
}

function rangeOfX(
  { kind, x, span }: ChartProps,
  plot: uPlot,
  low: number | null,
  high: number | null,
): [number, number] {
  if (x.kind === "category") return [-0.5, Math.max(1, x.values.length) - 0.5];
  const last = x.values.at(-1);
  if (low === null || high === null || last === undefined) return span ? [Date.now() - span, Date.now()] : [0, 1];
  const isWhole = low <= (x.values[0] ?? low) && high >= last;
  if (span && isWhole) return [Math.min(low, last - span), last];
  if (x.values.length === 1) return [last - (x.kind === "time" ? DAY : 1), last + (x.kind === "time" ? DAY : 1)];
  const margin = kind === "bar" ? leastStep(plot.data[0]) / 2 : kind === "scatter" ? (high - low) / 50 : 0;
  return [low - margin, high + margin];
}

function leastStep(places: ArrayLike<number>): number {
  let least = Infinity;
  for (let index = 1; index < places.length; index++) {
    const step = (places[index] ?? 0) - (places[index - 1] ?? 0);
    if (step > 0 && step < least) least = step;
  }
  return least === Infinity ? 1 : least;
}

/** As many labels as fit, each cut to its share of the width. */
function categoryTicks(now: () => ChartProps): uPlot.Axis {
  const room = (plot: uPlot) => Math.max(1, plot.width - 50) / Math.max(1, now().x.values.length);
  const stride = (plot: uPlot) => Math.ceil(44 / room(plot));
  return {
    splits: (plot) => now().x.values.flatMap((_, index) => (index % stride(plot) === 0 ? [index] : [])),
    values: (plot, ticks) => {
      const most = Math.floor((room(plot) * stride(plot) - 6) / CHARACTER_WIDTH);
      return ticks
        .map((tick) => String(now().x.values[tick]).replace(/\s/g, " "))
        .map((text) => (text.length > most ? `${text.slice(0, most - 1)}…` : text));
    },
  };
}

// eslint-disable-next-line @typescript-eslint/no-unsafe-enum-assignment -- The enum exists only in uPlot's types.
const SCALE_UNITS: uPlot.Series.BarsPathBuilderFacetUnit = 1;

/** The bars of the series at `place` among `count` that stand side by side. */
function bars(place: number, count: number): uPlot.Series.PathBuilder | undefined {
  const widthOf = (plot: uPlot) => {
    const { min = 0, max = 1 } = plot.scales.x ?? {};
    const widest = (72 * (max - min)) / (plot.bbox.width / devicePixelRatio);
    const places = plot.data[0];
    return Math.min(((places.length > 1 ? leastStep(places) : max - min) * 0.72) / count, widest);
  };
  return uPlot.paths.bars?.({
    radius: 0.06,
    disp: {
      x0: {
        unit: SCALE_UNITS,
        values: (plot) => {
          const shift = (place - count / 2) * widthOf(plot);
          return Array.from(plot.data[0], (at) => at + shift);
        },
      },
      size: { unit: SCALE_UNITS, values: (plot) => [widthOf(plot) * (count > 1 ? 0.92 : 1)] },
    },
  });
}

/** A value between two gaps has no line, so it gets a point. */
function lonePoints(plot: uPlot, series: number): number[] {
  const values: ArrayLike<number | null | undefined> = plot.data[series] ?? [];
  const isGap = (index: number) => index < 0 || index >= values.length || values[index] === null;
  const lone = [];
  for (let index = 0; index < values.length; index++) {
    if (values[index] != null && isGap(index - 1) && isGap(index + 1)) lone.push(index);
  }
  return lone;
}
