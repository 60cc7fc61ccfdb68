/** The options beside what they lead to. Each change sends the file again, since only the server reads it. */

import { LoaderCircle, Upload } from "lucide-react";
import { useState } from "react";
import { usePolled } from "../../api/polling";
import { Button } from "../../components/controls";
import { ErrorNote, Loading } from "../../components/states";
import { Confirm } from "../../objects/Confirm";
import { labelOf } from "../../objects/objects";
import { percent, plural } from "../../values/format";
import { requestOf, startLoading, type Draft } from "./draft";
import { Reading } from "./Reading";
import { Remedies } from "./Remedies";
import { Settings } from "./Settings";
import { preview, type Preview } from "./upload";

const fileNumbers = new WeakMap<File, number>();
let lastNumber = 0;

export function Preparation(props: { draft: Draft; schemas: string[] }) {
  const { file } = props.draft;
  // Two files may have one name and size, and nothing that was found in one holds for the other.
  if (!fileNumbers.has(file)) fileNumbers.set(file, ++lastNumber);
  return <OfOneFile key={fileNumbers.get(file)} {...props} />;
}

function OfOneFile({ draft, schemas }: { draft: Draft; schemas: string[] }) {
  const [request, { stage }] = [requestOf(draft), draft];
  const [isAsking, setAsking] = useState(false);
  const [last, setLast] = useState<Preview>();
  const key = stage.is === "loading" ? null : JSON.stringify([request.table, request.options]);
  const { data, error } = usePolled(key, (signal) => preview({ ...request, signal }));
  if (data && data !== last) setLast(data);

  const table = labelOf({ ...draft, kind: "table" });
  const isReading = key !== null && !data && !error;
  const start = () => void startLoading(draft);
  const fault = error?.fields ?? data?.error ?? (stage.is === "open" ? stage.error?.fields : undefined);
  return (
    <>
      <div className="import-panes">
        <Settings draft={draft} schemas={schemas} found={last} />
        <div className={`import-reading stack ${isReading || error ? "is-stale" : ""}`} aria-busy={isReading}>
          {fault && <ErrorNote error={fault} />}
          {fault && data && <Remedies draft={draft} found={data} fault={fault} />}
          {last ? <Reading draft={draft} found={last} /> : isReading && <Loading />}
        </div>
      </div>
      <footer className="import-foot row">
        {stage.is === "loading" ? (
          <>
            <span role="status">
              {stage.sent < 1 ? `Sending, ${percent(Math.floor(stage.sent * 100) / 100)}` : "Loading the rows"}
            </span>
            <progress className="grow" aria-label="Progress" value={stage.sent < 1 ? stage.sent : undefined} />
            <Button onClick={stage.cancel}>Cancel</Button>
          </>
        ) : (
          <>
            {isReading && <LoaderCircle size={15} className="spin" />}
            <span className="grow" role="status">
              {isReading
                ? "Reading the file"
                : data && !data.error
                  ? intentOf(draft, data, table)
                  : "It cannot be loaded like this"}
            </span>
            <Button
              icon={Upload}
              variant="primary"
              disabled={!data || data.error !== null}
              onClick={() => (data?.table.exists && draft.options.mode === "replace" ? setAsking(true) : start())}
            >
              Load
            </Button>
          </>
        )}
      </footer>
      {isAsking && (
        <Confirm
          title={`Replace the rows of ${table}?`}
          action="Replace"
          onConfirm={start}
          onClose={() => setAsking(false)}
        >
          Every row that it has now is deleted. If the load fails, they stay.
        </Confirm>
      )}
    </>
  );
}

function intentOf({ options }: Draft, { table: { exists }, rows_read, rows_bad }: Preview, table: string): string {
  const rows = plural(rows_read - rows_bad, "row");
  const action = !exists
    ? `Creates ${table} with ${rows}`
    : options.mode === "replace"
      ? `Replaces all in ${table} with ${rows}`
      : `Adds ${rows} to ${table}`;
  return rows_bad > 0 ? `${action}, and sets ${plural(rows_bad, "bad row")} aside` : action;
}
