/** Starts a run of a job, or takes up the one that failed. */

import { Play, RotateCw } from "lucide-react";
import { useId, useState } from "react";
import { quoteName, quoteText } from "../../api/quote";
import { query } from "../../api/sql";
import { Button, Field } from "../../components/controls";
import { Dialog } from "../../components/Dialog";
import { attempt } from "../../components/Toasts";
import { labelOf } from "../../objects/objects";
import type { ActionProps } from "./Actions";

/** The settings under `job.` that a run makes itself. */
const OF_THE_RUN = ["run", "failed_step", "error", "error_code"];

export function RunJob({ flow, onChange }: ActionProps) {
  const form = useId();
  const [isAsking, setAsking] = useState(false);
  const [isWaiting, setWaiting] = useState(false);
  const named = [...(flow.definition ?? "").matchAll(/'job\.(\w+)'/gi)].map((found) => (found[1] ?? "").toLowerCase());
  const parameters = [...new Set(named)].filter((name) => !OF_THE_RUN.includes(name));

  // The request lasts as long as the run. It is never aborted, since that would cancel the run.
  async function run(clause: string) {
    setAsking(false);
    setWaiting(true);
    await attempt(query(`RUN JOB ${quoteName(flow.schema, flow.name)} ${clause}`), `${labelOf(flow)} is done`);
    setWaiting(false);
    onChange();
  }
  function runWith(values: FormData) {
    const given = [...values].flatMap(([name, value]) =>
      typeof value === "string" && value ? [`${quoteName(name)} = ${quoteText(value)}`] : [],
    );
    void run(given.length > 0 ? `WITH (${given.join(", ")})` : "");
  }

  const [isBusy, hasFailed] = [isWaiting || flow.last_state === "running", flow.last_state === "failed"];
  return (
    <>
      {hasFailed && (
        <Button
          icon={RotateCw}
          disabled={isBusy}
          title="Run the steps that are not done"
          onClick={() => void run("RESUME")}
        >
          Finish run
        </Button>
      )}
      <Button
        icon={Play}
        variant="primary"
        disabled={isBusy}
        onClick={() => (parameters.length > 0 ? setAsking(true) : void run(""))}
      >
        Run
      </Button>
      {isAsking && (
        <Dialog
          title={`Run ${labelOf(flow)}`}
          onClose={() => setAsking(false)}
          actions={
            <Button type="submit" form={form} variant="primary">
              Run
            </Button>
          }
        >
          <form id={form} className="stack" action={runWith}>
            {parameters.map((name) => (
              <Field key={name} label={name}>
                <input name={name} placeholder="its default" />
              </Field>
            ))}
          </form>
        </Dialog>
      )}
    </>
  );
}
