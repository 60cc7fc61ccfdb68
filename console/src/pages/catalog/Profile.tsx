/** A relation's profile. It reads every row, so it waits to be asked for. */

import { ChartNoAxesColumn, RefreshCw } from "lucide-react";
import { useState } from "react";
import { useQuery } from "../../api/polling";
import { Button } from "../../components/controls";
import { Await, Empty } from "../../components/states";
import type { DatabaseObject } from "../../objects/objects";
import { READ_ONLY } from "../../objects/Rows";
import { plural } from "../../values/format";
import { ColumnProfile, type Findings } from "./ColumnProfile";
import { selectReadable, useColumns } from "./columns";

const SCOPES = new Map([
  ["All rows", ""],
  ["A random tenth", " WHERE random() < 0.1"],
  ["A random hundredth", " WHERE random() < 0.01"],
  ["The first 10,000", " LIMIT 10000"],
]);

/** It stays mounted behind the other tabs, so that a look at those does not cost another scan. */
export function Profile({ object, isShown }: { object: DatabaseObject; isShown: boolean }) {
  const columns = useColumns(object);
  const [scope, setScope] = useState("");
  const [asked, setAsked] = useState<{ scope: string; round: number } | null>(null);
  const source = asked && columns.data ? selectReadable(object, columns.data) + asked.scope : null;
  const loaded = useQuery<Findings>(
    source && `${READ_ONLY}SELECT * FROM pg_catalog.profile(TABLE (${source})) -- ${asked?.round ?? 0}`,
  );
  if (!isShown) return null;

  const isRunning = asked !== null && !loaded.data && !loaded.error;
  const controls = (
    <div className="object-bar">
      <select aria-label="Rows to read" value={scope} onChange={(event) => setScope(event.target.value)}>
        {[...SCOPES].map(([label, clause]) => (
          <option key={label} value={clause}>
            {label}
          </option>
        ))}
      </select>
      {isRunning ? (
        <Button onClick={() => setAsked(null)}>Cancel</Button>
      ) : (
        <Button
          icon={asked ? RefreshCw : undefined}
          variant={asked ? undefined : "primary"}
          onClick={() => setAsked({ scope, round: (asked?.round ?? 0) + 1 })}
        >
          {asked ? "Profile again" : "Profile now"}
        </Button>
      )}
      {loaded.data && (
        <span className="muted">
          {plural(loaded.data[0]?.rows ?? 0, "row")}, {plural(loaded.data.length, "column")}
        </span>
      )}
    </div>
  );
  if (!asked) {
    return (
      <Empty icon={ChartNoAxesColumn} title="See what each column holds">
        <p>
          Nulls, ranges, common values and patterns, and an expectation to keep them so. It scans the {object.kind}.
        </p>
        {controls}
      </Empty>
    );
  }
  return (
    <>
      {controls}
      <Await loaded={columns.error ? { ...loaded, error: columns.error } : loaded}>
        {(found) => (
          <div className="catalog-profiles">
            {found.map((findings) => (
              <ColumnProfile key={findings.column_name} findings={findings} />
            ))}
          </div>
        )}
      </Await>
    </>
  );
}
