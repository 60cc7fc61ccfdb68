/** One object: its name, and tabs for what is known of it. */

import { ArrowLeft, BookOpen, ChartNoAxesColumn, Network, ShieldCheck, SquareTerminal, Workflow } from "lucide-react";
import { spellName } from "../../api/quote";
import { Badge, Button, IconButton } from "../../components/controls";
import { Tabs, type Tab } from "../../components/Tabs";
import {
  catalogRoute,
  flowRoute,
  iconOf,
  isFlow,
  isRelation,
  labelOf,
  type DatabaseObject,
} from "../../objects/objects";
import { navigate, openInEditor } from "../../shell/route";
import { Documentation } from "./Documentation";
import { Lineage } from "./Lineage";
import { Profile } from "./Profile";

interface Props {
  object: DatabaseObject;
  objects: DatabaseObject[];
  tab?: string;
  column?: string;
}

const TABS: Tab<string>[] = [
  { id: "about", label: "Documentation", icon: BookOpen },
  { id: "profile", label: "Profile", icon: ChartNoAxesColumn },
  { id: "lineage", label: "Lineage", icon: Network },
];

export function ObjectPage({ object, objects, tab, column }: Props) {
  const { kind, schema, name } = object;
  const Icon = iconOf(kind);
  const current = (isRelation(object) && TABS.find(({ id }) => id === tab)?.id) || "about";
  return (
    <>
      <header className="catalog-head">
        <div className="row">
          <IconButton icon={ArrowLeft} label="All objects" onClick={() => navigate("catalog")} />
          <Icon size={16} className="wide-only" />
          <h2 className="clip" title={labelOf(object)}>
            {labelOf(object)}
          </h2>
          <Badge>{kind}</Badge>
        </div>
        {isRelation(object) && (
          <Tabs
            label="Sections"
            tabs={TABS}
            current={current}
            onChange={(id) => navigate(...catalogRoute(object, id))}
          />
        )}
        <div className="page-actions row">
          {isFlow(object) && (
            <Button icon={Workflow} onClick={() => navigate(...flowRoute(object))}>
              Watch
            </Button>
          )}
          {kind === "expectation" && (
            <Button icon={ShieldCheck} onClick={() => navigate("quality", "expectations", schema, name)}>
              Watch
            </Button>
          )}
          {isRelation(object) && (
            <Button
              icon={SquareTerminal}
              onClick={() => openInEditor(`SELECT * FROM ${spellName(schema, name)} LIMIT 1000;`, true)}
            >
              Query
            </Button>
          )}
        </div>
      </header>
      <div className="page-body stack">
        {current === "about" && <Documentation object={object} objects={objects} />}
        {isRelation(object) && <Profile object={object} isShown={current === "profile"} />}
        {current === "lineage" && <Lineage object={object} objects={objects} column={column ?? null} />}
      </div>
    </>
  );
}
