/** A flow's state, and the buttons that change it. The server decides whether the role may. */

import { Pause, Play, SkipForward } from "lucide-react";
import { useState, type MouseEvent } from "react";
import { quoteName } from "../../api/quote";
import { query } from "../../api/sql";
import { Badge, Button, IconButton } from "../../components/controls";
import { attempt } from "../../components/Toasts";
import { Confirm } from "../../objects/Confirm";
import { labelOf } from "../../objects/objects";
import { statusOf, type Flow } from "./flows";

export interface ActionProps {
  flow: Flow;
  onChange: () => void;
}

export function Status({ flow }: { flow: Flow }) {
  const { word, tone } = statusOf(flow);
  return (
    <Badge tone={tone} dot>
      {word}
    </Badge>
  );
}

export function PauseOrResume({ flow, onChange, isBrief }: ActionProps & { isBrief?: boolean }) {
  // A job whose last run failed still keeps its schedule.
  const isStopped = flow.state === "paused" || (flow.state === "failed" && flow.kind !== "job");
  const [icon, word] = isStopped ? [Play, "Resume" as const] : [Pause, "Pause" as const];
  function onClick(event: MouseEvent) {
    event.stopPropagation();
    void alter(flow, word, `${word}d ${labelOf(flow)}`).then(onChange);
  }
  if (isBrief) return <IconButton icon={icon} label={`${word} ${labelOf(flow)}`} onClick={onClick} />;
  return (
    <Button icon={icon} variant={isStopped && flow.kind !== "job" ? "primary" : undefined} onClick={onClick}>
      {word}
    </Button>
  );
}

export function SkipBatch({ flow, onChange }: ActionProps) {
  const [isAsking, setAsking] = useState(false);
  return (
    <>
      <Button icon={SkipForward} onClick={() => setAsking(true)}>
        Skip the batch
      </Button>
      {isAsking && (
        <Confirm
          title="Skip the batch that failed?"
          action="Skip"
          onConfirm={() => void alter(flow, "Skip", "Skipped the batch").then(onChange)}
          onClose={() => setAsking(false)}
        >
          No step will see its rows. They move to the rejected rows, and {labelOf(flow)} goes on with the next batch.
        </Confirm>
      )}
    </>
  );
}

function alter({ kind, schema, name }: Flow, verb: "Pause" | "Resume" | "Skip", done: string): Promise<boolean> {
  return attempt(query(`${`ALTER ${kind}`.toUpperCase()} ${quoteName(schema, name)} ${verb.toUpperCase()}`), done);
}
