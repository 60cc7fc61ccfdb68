import { SquareTerminal } from "lucide-react";
import { useMemo, type ReactNode } from "react";
import { liveViewsIn, type Relation } from "../../api/relations";
import { Badge, IconButton } from "../../components/controls";
import { Panel } from "../../components/layout";
import { ErrorNote, Loading } from "../../components/states";
import { columnsOfKind, type Display } from "../../results/display";
import { MOST_LIVE_ROWS, useLive } from "../../results/live";
import type { Pin } from "../../results/pins";
import { placingOf } from "../../results/places";
import { ResultView, VIEWS } from "../../results/ResultView";
import { openInEditor } from "../../shell/route";
import { count } from "../../values/format";

interface Props {
  pin: Omit<Pin, "id">;
  relations: readonly Relation[];
  onDisplay: (display: Display) => void;
  actions: ReactNode;
}

/** One query of the dashboard, kept up to date. */
export function Tile({ pin: { title, sql, display, isWide }, relations, onDisplay, actions }: Props) {
  const views = useMemo(() => liveViewsIn(sql, relations), [sql, relations]);
  const { result, moments, error, isCut } = useLive(sql, sql, views);
  const fits = {
    grid: true,
    chart: result && columnsOfKind(result, "number").length > 0,
    map: result && placingOf(result),
  };
  const [only] = result?.columns.length === 1 && result.rows.length === 1 ? (result.rows.at(0) ?? []) : [];
  const isFigure = display.view === "grid" && typeof only === "string" && only.length <= 24;
  return (
    <Panel
      title={title}
      className={`tile ${isWide ? "wide" : ""} ${isFigure && !error ? "figure" : ""}`}
      flush
      lead={
        views.length > 0 && (
          <Badge tone={error ? "bad" : "good"} dot>
            Live
          </Badge>
        )
      }
      actions={
        <>
          {VIEWS.filter(({ id }) => id !== display.view && fits[id]).map(({ id, label, icon }) => (
            <IconButton
              key={id}
              icon={icon}
              label={`Show as a ${label.toLowerCase()}`}
              onClick={() => onDisplay({ ...display, view: id })}
            />
          ))}
          <IconButton icon={SquareTerminal} label="Open in the editor" onClick={() => openInEditor(sql)} />
          {actions}
        </>
      }
    >
      {error ? (
        <ErrorNote error={error} />
      ) : !result ? (
        <Loading />
      ) : isFigure ? (
        <div className="tile-figure">
          <strong>{only}</strong>
          <span className="clip muted">{result.columns[0]?.name}</span>
        </div>
      ) : (
        <ResultView label={title} result={result} moments={moments} display={display} stretch />
      )}
      {isCut && <p className="result-note">The first {count(MOST_LIVE_ROWS)} rows.</p>}
    </Panel>
  );
}
