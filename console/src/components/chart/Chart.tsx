/** Lines, areas, bars or points, drawn by uPlot. The legend and the tooltip are React's, so names stay text. */

import { useEffect, useRef, useState } from "react";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import { useTheme } from "../../shell/theme";
import { moment } from "../../values/format";
import { useSize } from "../size";
import { Tooltip } from "../Tooltip";
import "./chart.css";
import { colorOf, plotOptions, type ChartProps } from "./options";

export type { Axis, ChartKind, Series } from "./options";

const exact = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 15 });

/** It fills its parent, unless it is given a height. Dragging zooms in, and a double click out. */
export function Chart(props: ChartProps) {
  const { label, kind, x, series, height, format, legend = series.length > 1 } = props;
  const frame = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const latest = useRef(props);
  const size = useSize(frame);
  const theme = useTheme();
  const [hidden, setHidden] = useState<readonly string[]>([]);
  const [cursor, setCursor] = useState<{ index: number; left: number; top: number } | null>(null);
  const isZoomed = useRef(false);

  useEffect(() => {
    latest.current = props;
  });
  const shape = JSON.stringify([kind, x.kind, series.map(({ name, color }) => [name, color]), hidden, theme, size]);
  useEffect(() => {
    const element = frame.current;
    if (!element?.clientWidth) return;
    const options = plotOptions(() => latest.current, hidden, element.clientWidth, element.clientHeight);
    options.hooks = {
      setSelect: [() => (isZoomed.current = true)],
      setCursor: [
        ({ cursor: { idx, left = 0, top = 0 }, over }) => {
          const corner = over.getBoundingClientRect();
          setCursor(idx == null ? null : { index: idx, left: corner.left + left, top: corner.top + top });
        },
      ],
    };
    const made = (plot.current = new uPlot(options, dataOf(latest.current), element));
    isZoomed.current = false;
    made.over.addEventListener("dblclick", () => (isZoomed.current = false));
    return () => {
      made.destroy();
      plot.current = null;
    };
  }, [shape, hidden]);
  useEffect(() => {
    plot.current?.setData(dataOf({ x, series }), !isZoomed.current);
    if (isZoomed.current) plot.current?.redraw();
  }, [x, series]);

  const at = cursor && x.values[cursor.index];
  return (
    <figure className="chart" style={height ? { height, flex: "none" } : undefined} aria-label={label}>
      <div ref={frame} className="chart-plot" />
      {legend && (
        <figcaption className="chart-legend">
          {series.map((one, index) => (
            <button
              key={index}
              type="button"
              aria-pressed={!hidden.includes(one.name)}
              onClick={() =>
                setHidden(
                  hidden.includes(one.name) ? hidden.filter((name) => name !== one.name) : [...hidden, one.name],
                )
              }
            >
              <i style={{ background: `var(${colorOf(one, index)})` }} />
              <span className="clip">{one.name}</span>
            </button>
          ))}
        </figcaption>
      )}
      {cursor && at != null && (
        <Tooltip left={cursor.left} top={cursor.top}>
          <strong className="clip">
            {typeof at === "string" ? at : x.kind === "time" ? timeOf(at, x.utc) : exact.format(at)}
          </strong>
          {series.map((one, index) => {
            const value = one.values[cursor.index];
            if (value == null || hidden.includes(one.name)) return null;
            return (
              <div key={index} className="row">
                <i style={{ background: `var(${colorOf(one, index)})` }} />
                <span className="grow clip muted">{one.name}</span>
                {format ? format(value) : exact.format(value)}
              </div>
            );
          })}
        </Tooltip>
      )}
    </figure>
  );
}

function timeOf(time: number, utc?: boolean): string {
  return utc
    ? new Date(time)
        .toISOString()
        .replace("T", " ")
        .replace(/( 00:00:00)?\.000Z|Z/, "")
    : moment(time);
}

function dataOf({ x, series }: Pick<ChartProps, "x" | "series">): uPlot.AlignedData {
  const places = x.kind === "category" ? x.values.map((_, index) => index) : x.values;
  return [places, ...series.map(({ values }) => values)];
}
