/** How good the data is: rules and their counts, the rows that were set aside, and matches that need a person. */

import { CircleSlash, GitMerge, ShieldCheck } from "lucide-react";
import { Page } from "../../components/layout";
import { Await } from "../../components/states";
import { Tabs, type Tab } from "../../components/Tabs";
import { useObjects } from "../../objects/objects";
import "../../objects/objects.css";
import { navigate } from "../../shell/route";
import { Expectations } from "./Expectations";
import { Matches } from "./Matches";
import "./quality.css";
import { Rejects } from "./Rejects";

const TABS: Tab<string>[] = [
  { id: "expectations", label: "Expectations", icon: ShieldCheck },
  { id: "rejects", label: "Rejected rows", icon: CircleSlash },
  { id: "matches", label: "Doubtful matches", icon: GitMerge },
];

/** The route is `expectations/schema/name`, `rejects/oid` or `matches/schema/name`. */
export default function Quality({ path: [tab, ...path] }: { path: string[] }) {
  const loaded = useObjects();
  const current = TABS.find(({ id }) => id === tab)?.id ?? "expectations";
  const tabs = <Tabs label="Sections" tabs={TABS} current={current} onChange={(id) => navigate("quality", id)} />;
  return (
    <Page title="Quality" lead={tabs}>
      <Await loaded={loaded}>
        {(objects) => (
          <>
            {current === "expectations" && <Expectations objects={objects} path={path} />}
            {current === "rejects" && <Rejects key={path[0]} objects={objects} target={path[0]} />}
            {current === "matches" && <Matches objects={objects} path={path} />}
          </>
        )}
      </Await>
    </Page>
  );
}
