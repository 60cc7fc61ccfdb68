import { ChartColumn } from "lucide-react";
import { useMemo } from "react";
import { Chart, type ChartKind } from "../components/chart/Chart";
import { Empty } from "../components/states";
import type { Result } from "../values/result";
import { AS_IT_CHANGES, CHART_KINDS, chartFor, columnsOfKind, ROW_NUMBER, type ChartChoice } from "./display";
import { plotted, type Moment } from "./series";

interface Props {
  result: Result;
  /** Only of a result that updates. */
  moments?: readonly Moment[];
  chosen?: ChartChoice;
  /** With this, the choices are shown above the chart. */
  onChoose?: (choice: ChartChoice) => void;
}

export default function ResultChart({ result, moments, chosen, onChoose }: Props) {
  const usable = chosen?.x === AS_IT_CHANGES && !moments ? undefined : chosen;
  const choice = useMemo(() => chartFor(result, usable), [result, usable]);
  const history = choice?.x === AS_IT_CHANGES ? moments : undefined;
  const data = useMemo(() => choice && plotted(result, history ?? [], choice), [result, history, choice]);
  if (!choice || !data) {
    return (
      <Empty icon={ChartColumn} title="Nothing to chart">
        A chart takes a column of numbers.
      </Empty>
    );
  }
  return (
    <div className="result-chart">
      {onChoose && <Choices result={result} choice={choice} canTrack={moments !== undefined} onChoose={onChoose} />}
      {data.series.length === 0 ? (
        <Empty icon={ChartColumn} title={choice.y.length === 0 ? "Choose a value to draw" : "No rows to draw"} />
      ) : (
        <Chart
          label="Chart of the result"
          kind={choice.kind}
          x={data.x}
          series={data.series}
          span={history && 10_000}
          legend
        />
      )}
      {data.note && <p className="muted small">{data.note}</p>}
    </div>
  );
}

interface ChoicesProps {
  result: Result;
  choice: ChartChoice;
  canTrack: boolean;
  onChoose: (choice: ChartChoice) => void;
}

function Choices({ result, choice, canTrack, onChoose }: ChoicesProps) {
  const { kind, x, y, by } = choice;
  const columns = result.columns.map(({ name }, index) => (
    <option key={index} value={index}>
      {name}
    </option>
  ));
  function chooseAxis(next: number) {
    const [label = null] = columnsOfKind(result, "text", "boolean");
    if (next === AS_IT_CHANGES) onChoose({ kind: "line", x: next, y: y.slice(0, 1), by: by ?? label });
    else onChoose({ ...choice, x: next, by: by === next ? null : by });
  }
  return (
    <div className="chart-choices">
      <select
        aria-label="Kind of chart"
        value={kind}
        onChange={(event) => onChoose({ ...choice, kind: event.target.value as ChartKind })}
      >
        {Object.entries(CHART_KINDS).map(([value, title]) => (
          <option key={value} value={value}>
            {title}
          </option>
        ))}
      </select>
      <label>
        Along
        <select aria-label="Along" value={x} onChange={(event) => chooseAxis(Number(event.target.value))}>
          {columns}
          <option value={ROW_NUMBER}>(row number)</option>
          {canTrack && <option value={AS_IT_CHANGES}>(time, as it changes)</option>}
        </select>
      </label>
      <label>
        Split by
        <select
          aria-label="Split by"
          value={by ?? ""}
          onChange={({ target: { value } }) => onChoose({ ...choice, by: value === "" ? null : Number(value) })}
        >
          <option value="">(nothing)</option>
          {columns}
        </select>
      </label>
      <div role="group" aria-label="Values">
        Values
        {columnsOfKind(result, "number").map((index) => (
          <button
            key={index}
            type="button"
            className="button quiet"
            aria-pressed={y.includes(index)}
            onClick={() =>
              onChoose({ ...choice, y: y.includes(index) ? y.filter((other) => other !== index) : [...y, index] })
            }
          >
            <span className="clip">{result.columns[index]?.name}</span>
          </button>
        ))}
      </div>
    </div>
  );
}
