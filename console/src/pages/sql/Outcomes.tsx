/** Under the editor: what the last run gave. */

import { Ban, Check, Copy, Download, ListTree, LoaderCircle, Pause, Pin, Play, SquareTerminal } from "lucide-react";
import { useEffect, useMemo, useState } from "react";
import { liveViewsIn, mentions, type Relation } from "../../api/relations";
import type { Outcome } from "../../api/sql";
import { Badge, Button, IconButton, MOD } from "../../components/controls";
import { copyCells } from "../../components/grid/selection";
import { Empty, ErrorNote } from "../../components/states";
import { Tabs } from "../../components/Tabs";
import { attempt } from "../../components/Toasts";
import { chartFor } from "../../results/display";
import { download } from "../../results/download";
import { MOST_LIVE_ROWS, useLive } from "../../results/live";
import { ResultView, VIEWS } from "../../results/ResultView";
import { duration, plural } from "../../values/format";
import type { Result } from "../../values/result";
import { isRepeatable, statements } from "../../values/statements";
import { useStore } from "../../values/store";
import { PinDialog } from "./PinDialog";
import { isPlan, PlanTree } from "./PlanTree";
import { isRunning, type Run, type Workspace } from "./runs";

interface Props {
  workspace: Workspace;
  relations: readonly Relation[];
}

const PLAN_VIEWS = [
  { id: "plan", label: "Plan", icon: ListTree },
  { ...VIEWS[0], label: "Text" },
] as const;
const MOST_NOTICES = 200;

export function Outcomes(props: Props) {
  const run = useStore(props.workspace.run);
  return (
    <section className="sql-outcomes" aria-label="Results">
      {run ? (
        <OfRun key={run.id} {...props} run={run} />
      ) : (
        <Empty icon={SquareTerminal} title="Results show here">
          <p>
            <kbd>{MOD}</kbd> <kbd>Enter</kbd> runs the statement at the cursor. A query of a live view keeps itself up
            to date.
          </p>
        </Empty>
      )}
    </section>
  );
}

function OfRun({ workspace, relations, run }: Props & { run: Run }) {
  const display = useStore(workspace.display);
  const [picked, setPicked] = useState<number>();
  const [isPaused, setPaused] = useState(false);
  const [isPinning, setPinning] = useState(false);
  const [planView, setPlanView] = useState<"plan" | "grid">("plan");
  const { outcomes, error } = run;
  const lastWithRows = outcomes.findLastIndex(({ columns }) => columns.length > 0);
  const index = picked ?? (lastWithRows >= 0 ? lastWithRows : outcomes.length - 1);
  const outcome = outcomes[index];

  const hasSucceeded = !isRunning(run) && !error && !run.isCancelled;
  const repeatable = useMemo(() => {
    const span = hasSucceeded && run.mode === "run" ? statements(run.sql)[index] : undefined;
    const sql = span && run.sql.slice(span.from, span.to);
    return sql && isRepeatable(sql) ? sql : null;
  }, [hasSucceeded, run.mode, run.sql, index]);
  const views = useMemo(() => (repeatable ? liveViewsIn(repeatable, relations) : []), [repeatable, relations]);
  const isLive = views.length > 0 && (outcome?.rows.length ?? 0) <= MOST_LIVE_ROWS;
  const live = useLive(String(index), isLive ? repeatable : null, views, isPaused);
  const result: Result | undefined = live.result ?? (outcome?.columns.length ? outcome : undefined);
  const showsPlan = result !== undefined && isPlan(result) && !isRunning(run);
  const shownError = error ?? live.error;
  const notices = outcomes.flatMap((one) => one.notices);

  return (
    <>
      {(result ?? outcomes.length > 1) && (
        <div className="sql-bar">
          {result &&
            (showsPlan ? (
              <Tabs label="View" tabs={PLAN_VIEWS} current={planView} onChange={setPlanView} />
            ) : (
              <Tabs
                label="View"
                tabs={VIEWS}
                current={display.view}
                onChange={(view) => workspace.display.set({ ...display, view })}
              />
            ))}
          {outcomes.length > 1 && <Picker outcomes={outcomes} index={index} onPick={setPicked} />}
          <span className="grow" />
          {repeatable && (
            <Button
              variant="quiet"
              icon={Pin}
              aria-label="Pin"
              title="Pin to the dashboard"
              onClick={() => setPinning(true)}
            >
              <span className="wide-only">Pin</span>
            </Button>
          )}
          {result && !isRunning(run) && <Exports result={result} />}
        </div>
      )}
      {shownError && <ErrorNote error={shownError} />}
      <div className="sql-result">
        {!result ? (
          <Summary run={run} outcome={outcome} />
        ) : !showsPlan ? (
          <ResultView
            label="Result"
            result={result}
            moments={isLive ? live.moments : undefined}
            display={display}
            onChange={workspace.display.set}
          />
        ) : planView === "plan" ? (
          <PlanTree result={result} />
        ) : (
          <ResultView label="Result" result={result} display={{ view: "grid" }} />
        )}
      </div>
      {notices.length > 0 && (
        <ul className="sql-notices" aria-label="Notices">
          {notices.slice(-MOST_NOTICES).map(({ severity, message, hint }, place) => (
            <li key={place}>
              <Badge tone={severity === "WARNING" ? "warn" : "plain"}>{severity.toLowerCase()}</Badge> {message}{" "}
              {hint && <span className="muted">{hint}</span>}
            </li>
          ))}
        </ul>
      )}
      <footer className="sql-status">
        <span className="grow clip" role="status">
          <Status run={run} rows={showsPlan ? undefined : result?.rows.length} isCut={live.isCut} />
        </span>
        {views.length > 0 && !isLive && <span className="clip">Too many rows to update by itself</span>}
        {isLive && (
          <>
            <Badge tone={isPaused ? "plain" : live.error ? "bad" : "good"} dot>
              {isPaused ? "Paused" : "Live"}
            </Badge>
            <IconButton
              icon={isPaused ? Play : Pause}
              label={isPaused ? "Resume updates" : "Pause updates"}
              onClick={() => setPaused(!isPaused)}
            />
          </>
        )}
      </footer>
      {isPinning && repeatable && result && (
        <PinDialog
          pin={{
            title: mentions(repeatable, relations)[0]?.relation.name ?? "Query",
            sql: repeatable,
            display: { ...display, chart: chartFor(result, display.chart) },
          }}
          isLive={views.length > 0}
          onClose={() => setPinning(false)}
        />
      )}
    </>
  );
}

function Picker({
  outcomes,
  index,
  onPick,
}: {
  outcomes: readonly Outcome[];
  index: number;
  onPick: (index: number) => void;
}) {
  return (
    <select aria-label="Statement" value={index} onChange={(event) => onPick(Number(event.target.value))}>
      {outcomes.map(({ command }, place) => (
        <option key={place} value={place}>
          {place + 1}. {command ?? "…"}
        </option>
      ))}
    </select>
  );
}

function Exports({ result }: { result: Result }) {
  const all = {
    anchor: { row: 0, column: 0 },
    focus: { row: result.rows.length - 1, column: result.columns.length - 1 },
  };
  return (
    <>
      <IconButton
        icon={Copy}
        label="Copy all rows"
        disabled={result.rows.length === 0}
        onClick={() => copyCells(result, all, true)}
      />
      {(["csv", "json"] as const).map((format) => (
        <Button
          key={format}
          variant="quiet"
          aria-label={`Download ${format.toUpperCase()}`}
          onClick={() => void attempt(download(result, format))}
        >
          <Download size={15} className="wide-only" />
          {format.toUpperCase()}
        </Button>
      ))}
    </>
  );
}

/** In place of rows. */
function Summary({ run, outcome }: { run: Run; outcome?: Outcome }) {
  if (run.error || isRunning(run)) return null;
  if (run.isCancelled) return <Empty icon={Ban} title="Cancelled" />;
  return <Empty icon={Check} title={outcome?.command ?? "Nothing to run"} />;
}

function Status({ run, rows, isCut }: { run: Run; rows?: number; isCut?: boolean }) {
  const [now, setNow] = useState(run.started);
  const isBusy = isRunning(run);
  useEffect(() => {
    const timer = isBusy ? setInterval(() => setNow(Date.now()), 100) : undefined;
    return () => clearInterval(timer);
  }, [isBusy]);
  const parts = [
    isBusy ? "Running" : run.isCancelled ? "Cancelled" : run.error && "Failed",
    rows !== undefined && `${isCut ? "The first " : ""}${plural(rows, "row")}`,
    run.outcomes.length > 1 && plural(run.outcomes.length, "statement"),
    run.elapsed === undefined ? `${((now - run.started) / 1000).toFixed(1)} s` : duration(run.elapsed),
    run.error && run.outcomes.some(({ command }) => command) && "what was not committed is rolled back",
  ];
  return (
    <>
      {isBusy && <LoaderCircle size={13} className="spin" />}
      {parts.filter(Boolean).join(" · ")}
    </>
  );
}
