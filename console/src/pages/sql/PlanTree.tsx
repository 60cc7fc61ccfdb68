import { ChevronDown, ChevronRight } from "lucide-react";
import { useMemo, useState } from "react";
import { Badge } from "../../components/controls";
import { count, duration } from "../../values/format";
import { firstRows, type Result } from "../../values/result";
import { ownTime, readPlan, totalTime, type Step } from "./plan";

const MOST_LINES = 5000;

/** Whether a result is that of EXPLAIN, in its text format. */
export function isPlan({ columns, rows }: Result): boolean {
  const [column] = columns;
  return (
    columns.length === 1 &&
    column?.name === "QUERY PLAN" &&
    column.type === "text" &&
    rows.length <= MOST_LINES &&
    rows.at(0)?.[0]?.includes("\n") === false
  );
}

export function PlanTree({ result }: { result: Result }) {
  const { roots, summary } = useMemo(
    () => readPlan(firstRows(result.rows, MOST_LINES).map(([line]) => line ?? "")),
    [result],
  );
  const whole = roots.some(({ loops }) => loops !== undefined) ? Math.max(...roots.map(totalTime)) : undefined;
  return (
    <div className="plan">
      <table className="table" aria-label="Plan">
        <thead>
          <tr>
            <th>Step</th>
            <th className={`right ${whole === undefined ? "" : "wide-only"}`}>Estimated rows</th>
            {whole !== undefined && (
              <>
                <th className="right">Rows</th>
                <th className="right" title="Without its inputs">
                  Own time
                </th>
                <th className="wide-only">Share of the time</th>
              </>
            )}
          </tr>
        </thead>
        <tbody>
          {roots.map((step, index) => (
            <StepRows key={index} step={step} depth={0} whole={whole} />
          ))}
        </tbody>
      </table>
      {summary.length > 0 && <p className="result-note">{summary.join(" · ")}</p>}
    </div>
  );
}

/** `whole` is the time of the whole plan, if it was run. */
function StepRows({ step, depth, whole }: { step: Step; depth: number; whole?: number }) {
  const [isOpen, setOpen] = useState(true);
  const { title, details, engine, estimate, rows, loops = 0, inputs } = step;
  const own = ownTime(step);
  const share = (time = 0) => `${whole ? Math.min(100, (100 * time) / whole) : 0}%`;
  return (
    <>
      <tr>
        <td className="plan-step">
          <div style={{ "--depth": depth } as React.CSSProperties}>
            {inputs.length > 0 ? (
              <button
                type="button"
                aria-label={`Inputs of ${title}`}
                aria-expanded={isOpen}
                onClick={() => setOpen(!isOpen)}
              >
                {isOpen ? <ChevronDown size={14} /> : <ChevronRight size={14} />}
              </button>
            ) : (
              <i />
            )}
            <div className="grow">
              <strong>{title}</strong> {engine && <Badge tone="accent">{engine} engine</Badge>}{" "}
              {loops > 1 && <Badge>{count(loops)} loops</Badge>}
              {details.map((detail, index) => (
                <p key={index}>{detail}</p>
              ))}
            </div>
          </div>
        </td>
        <td className={`right muted ${whole === undefined ? "" : "wide-only"}`}>
          {estimate !== undefined && count(estimate)}
        </td>
        {whole !== undefined && (
          <>
            <td className="right">{rows !== undefined && count(Math.round(rows))}</td>
            <td className="right">{own !== undefined && duration(own)}</td>
            <td className="wide-only">
              <div className="plan-share">
                <span style={{ width: share(totalTime(step)) }} />
                <span style={{ width: share(own) }} />
              </div>
            </td>
          </>
        )}
      </tr>
      {isOpen && inputs.map((input, index) => <StepRows key={index} step={input} depth={depth + 1} whole={whole} />)}
    </>
  );
}
