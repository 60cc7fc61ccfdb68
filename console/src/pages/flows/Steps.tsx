/** The graph of a flow's steps, and the statement of the one that is chosen. */

import { useState } from "react";
import { Code } from "../../components/Code";
import { Badge } from "../../components/controls";
import { Facts, Panel } from "../../components/layout";
import type { Names } from "../../objects/lineage";
import { ObjectLink } from "../../objects/ObjectLink";
import { Drawn } from "./Drawn";
import type { Step } from "./flows";
import { CUES, stepId, type Drawing } from "./wiring";

interface Props {
  steps: Step[];
  drawing: Drawing;
  names: Names;
  /** The step to show until another is chosen. */
  failed?: string | null;
}

export function Steps({ steps, drawing, names, failed }: Props) {
  const [chosen, setChosen] = useState<string>();
  const step =
    steps.find((it) => stepId(it) === chosen) ??
    steps.find((it) => it.step === failed) ??
    steps.find((it) => it.definition);
  const list = (relations: string[]) =>
    relations.length === 0 ? null : (
      <span className="row wrap flows-relations">
        {relations.map((relation) => {
          const object = names.relation(relation);
          return object ? <ObjectLink key={relation} object={object} /> : <span key={relation}>{relation}</span>;
        })}
      </span>
    );
  return (
    <div className="flows-steps">
      <Panel title="Steps" flush>
        <Drawn label="Steps" drawing={drawing} selected={step && stepId(step)} onSelect={setChosen} />
      </Panel>
      {step && (
        <Panel title={`Step ${step.step}`} lead={step.cue !== "run" && <Badge>{CUES[step.cue]}</Badge>}>
          {step.definition && <Code sql={step.definition} />}
          <Facts
            facts={[
              ["After", step.after.join(", ") || null],
              ["Reads", list(step.reads)],
              ["Writes", step.cue === "window" ? null : list(step.writes)],
            ]}
          />
        </Panel>
      )}
    </div>
  );
}
