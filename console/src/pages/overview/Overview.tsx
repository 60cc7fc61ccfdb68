/** The Overview: how the server is doing, and the dashboard. */

import { useEffect } from "react";
import { Badge } from "../../components/controls";
import { Page } from "../../components/layout";
import { ErrorNote } from "../../components/states";
import { href } from "../../shell/route";
import { count } from "../../values/format";
import { useStore } from "../../values/store";
import { ActiveQueries, Background, Nodes } from "./Activity";
import { Dashboard } from "./Dashboard";
import { Gauges } from "./Gauges";
import "./overview.css";
import { keepSampling, sampled } from "./samples";

export default function Overview() {
  useEffect(() => void keepSampling(), []);
  const figures = useStore(sampled);
  const { workers, error } = figures;
  const failed = workers?.filter(({ state }) => state === "failed").length ?? 0;
  const warning = failed > 0 && (
    <a href={href("flows")}>
      <Badge tone="bad" dot>
        {count(failed)} failed
      </Badge>
    </a>
  );
  return (
    <Page title="Overview" lead={warning}>
      {error && <ErrorNote error={error} />}
      <Gauges {...figures} />
      {(workers ?? error) && <Dashboard workers={workers ?? []} />}
      <h2 className="overview-heading">Activity</h2>
      <div className="activities">
        <ActiveQueries />
        <Background workers={workers ?? (error && [])} />
      </div>
      <Nodes />
    </Page>
  );
}
