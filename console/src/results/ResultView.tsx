/** A result as a grid, a chart or a map: on the SQL page, and in the dashboard's tiles. */

import { ChartColumn, Map as MapIcon, Table2 } from "lucide-react";
import { lazy, Suspense } from "react";
import { Grid } from "../components/grid/Grid";
import { Boundary, Loading } from "../components/states";
import type { Result } from "../values/result";
import type { Display } from "./display";
import ResultChart from "./ResultChart";
import "./results.css";
import type { Moment } from "./series";

const ResultMap = lazy(() => import("./ResultMap"));

export const VIEWS = [
  { id: "grid", label: "Grid", icon: Table2 },
  { id: "chart", label: "Chart", icon: ChartColumn },
  { id: "map", label: "Map", icon: MapIcon },
] as const;

interface Props {
  label: string;
  result: Result;
  moments?: readonly Moment[];
  display: Display;
  /** For the grid. */
  stretch?: boolean;
  /** With this, a chart shows its choices. */
  onChange?: (display: Display) => void;
}

export function ResultView({ label, result, moments, display: { view, chart }, stretch, onChange }: Props) {
  return (
    <Boundary key={view}>
      <Suspense fallback={<Loading />}>
        {view === "grid" && <Grid label={label} result={result} stretch={stretch} />}
        {view === "chart" && (
          <ResultChart
            result={result}
            moments={moments}
            chosen={chart}
            onChoose={onChange && ((next) => onChange({ view, chart: next }))}
          />
        )}
        {view === "map" && <ResultMap result={result} />}
      </Suspense>
    </Boundary>
  );
}
