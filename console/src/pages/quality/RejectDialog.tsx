import { Copy, Trash2 } from "lucide-react";
import { copy } from "../../components/clipboard";
import { Button } from "../../components/controls";
import { Dialog } from "../../components/Dialog";
import { Facts } from "../../components/layout";
import { Await } from "../../components/states";
import { ObjectLink } from "../../objects/ObjectLink";
import type { DatabaseObject } from "../../objects/objects";
import { count, moment } from "../../values/format";
import { LONGEST_RAW, useWhole, type Reject } from "./rejects";

interface Props {
  reject: Reject;
  target: DatabaseObject | undefined;
  onDelete: () => void;
  onClose: () => void;
}

/** One rejected row, in full. */
export function RejectDialog({ reject, target, onDelete, onClose }: Props) {
  const loaded = useWhole(reject);
  const { reason, raw } = loaded.data?.[0] ?? reject;
  const actions = (
    <>
      <Button icon={Copy} disabled={!loaded.data} onClick={() => copy(raw ?? "")}>
        Copy the row
      </Button>
      <Button icon={Trash2} variant="danger" onClick={onDelete}>
        Delete
      </Button>
    </>
  );
  return (
    <Dialog title="Rejected row" onClose={onClose} actions={actions} wide>
      <Facts
        facts={[
          ["Reason", <span className="object-prose object-bad">{reason}</span>],
          ["Target", target ? <ObjectLink object={target} /> : reject.target],
          ["From", placeOf(reject) || null],
          ["When", moment(reject.at)],
        ]}
      />
      <Await loaded={loaded}>
        {() => (
          <div className="code">
            <pre className={raw === null ? "null" : ""}>{raw ?? "The row itself was not kept."}</pre>
          </div>
        )}
      </Await>
      {raw && raw.length >= LONGEST_RAW && (
        <p className="muted">These are its first {count(LONGEST_RAW)} characters.</p>
      )}
    </Dialog>
  );
}

export function placeOf({ origin, place }: Reject): string {
  // A line of a file is given with the file's name.
  return origin && place?.startsWith(origin) ? place : [origin, place].filter(Boolean).join(", ");
}
