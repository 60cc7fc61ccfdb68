/** All that moves data by itself, or the one flow that the route names. */

import { SearchX } from "lucide-react";
import { Page } from "../../components/layout";
import { Await, Empty, ErrorNote } from "../../components/states";
import { useEdges, useNames } from "../../objects/lineage";
import { useObjects } from "../../objects/objects";
import "../../objects/objects.css";
import { href } from "../../shell/route";
import { AllFlows } from "./AllFlows";
import { FlowPage } from "./FlowPage";
import { keyOf, useFlows, useSteps } from "./flows";
import "./flows.css";
import type { Wiring } from "./wiring";

const NONE: never[] = [];

/** The route is `schema/name/kind`. */
export default function Flows({ path: [schema, name, kind] }: { path: string[] }) {
  const [flows, objects, edges, steps] = [useFlows(), useObjects(), useEdges(), useSteps()];
  const names = useNames(objects.data ?? NONE);
  const wiring: Wiring | undefined = objects.data &&
    edges.data &&
    steps.data && { objects: objects.data, edges: edges.data, steps: steps.data, names };
  const drawn = { data: wiring, error: objects.error ?? edges.error ?? steps.error, refresh: steps.refresh };
  const flow = flows.data?.find((it) => it.schema === schema && it.name === name && (kind ?? it.kind) === it.kind);
  if (flow) {
    return (
      <FlowPage key={keyOf(flow)} flow={flow} wiring={drawn} onChange={flows.refresh}>
        {flows.error && <ErrorNote error={flows.error} />}
      </FlowPage>
    );
  }
  return (
    <Page title="Flows">
      <Await loaded={flows}>
        {(all) =>
          schema === undefined ? (
            <AllFlows flows={all} wiring={drawn} onChange={flows.refresh} />
          ) : (
            <Empty icon={SearchX} title="There is no such flow">
              <p>It may have been dropped or renamed, or your role may have no right to watch it.</p>
              <a href={href("flows")}>Show all flows</a>
            </Empty>
          )
        }
      </Await>
    </Page>
  );
}
