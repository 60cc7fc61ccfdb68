/** What a load has done, and the ways on from there. */

import { BookOpen, CircleCheck, SquareTerminal } from "lucide-react";
import { useQuery } from "../../api/polling";
import { quoteName, spellName } from "../../api/quote";
import { Button } from "../../components/controls";
import { Panel, Stat } from "../../components/layout";
import { Await } from "../../components/states";
import { labelOf } from "../../objects/objects";
import { Rows, useRows } from "../../objects/Rows";
import { navigate, openInEditor } from "../../shell/route";
import { count, plural } from "../../values/format";
import { BadRows, type BadRow } from "./BadRows";
import type { Draft } from "./draft";
import type { Report } from "./upload";

/** The last `$2` rejects of a table, in the order in which they came. */
const REJECTED = `
  SELECT place, reason AS message, left(raw, 400) AS raw, target_oid::int8::text AS oid
  FROM (SELECT ctid AS id, * FROM sys.rejects WHERE target_oid = $1::text::regclass ORDER BY at DESC LIMIT $2) latest
  ORDER BY at, id LIMIT 100`;

export function Outcome({ draft: { schema, name }, report }: { draft: Draft; report: Report }) {
  const { created, rows_read, rows_loaded, rows_rejected } = report;
  const table = quoteName(schema, name);
  const rejected = useQuery<BadRow & { oid: string }>(rows_rejected > 0 ? REJECTED : null, [table, rows_rejected]);
  // A role may be allowed to insert and not to read.
  const sample = useRows(`SELECT * FROM ${table} LIMIT 100`).data;
  return (
    <div className="page-body stack">
      <div className="object-bar import-done">
        <CircleCheck size={18} />
        <h2 className="object-prose" role="status">
          {`Loaded ${plural(rows_loaded, "row")} into ${created ? "the new table " : ""}${labelOf({ kind: "table", schema, name })}`}
        </h2>
        <div className="page-actions row">
          <Button icon={BookOpen} onClick={() => navigate("catalog", schema, name)}>
            Documentation
          </Button>
          <Button
            icon={SquareTerminal}
            variant="primary"
            onClick={() => openInEditor(`SELECT * FROM ${spellName(schema, name)} LIMIT 1000;`, true)}
          >
            Query
          </Button>
        </div>
      </div>
      <Panel title="Report">
        <div className="import-counts">
          <Stat label="Read" value={count(rows_read)} />
          <Stat label="Loaded" value={count(rows_loaded)} />
          <Stat
            label="Rejected"
            value={<data className={rows_rejected ? "object-bad" : ""}>{count(rows_rejected)}</data>}
          />
        </div>
        <p className="object-prose muted">{report.report}</p>
      </Panel>
      {rows_rejected > 0 && (
        <Await loaded={rejected}>
          {(rows) =>
            rows[0] && (
              <BadRows
                title="Rejected rows"
                total={rows_rejected}
                rows={rows}
                actions={
                  <Button variant="quiet" onClick={() => navigate("quality", "rejects", rows[0]?.oid ?? "")}>
                    Open in Quality
                  </Button>
                }
              />
            )
          }
        </Await>
      )}
      {sample && sample.rows.length > 0 && (
        <Panel title="The table now" flush>
          <Rows label="The table now" result={sample} />
        </Panel>
      )}
    </div>
  );
}
