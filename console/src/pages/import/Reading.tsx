/** How the file reads with the options as they are: its first rows, its columns, and its bad rows. */

import { Info } from "lucide-react";
import { useMemo } from "react";
import { Badge } from "../../components/controls";
import { Panel } from "../../components/layout";
import { Empty } from "../../components/states";
import { Table } from "../../components/Table";
import { Rows } from "../../objects/Rows";
import { count, plural } from "../../values/format";
import { BadRows } from "./BadRows";
import { change, type Draft } from "./draft";
import { Choice, type Choices } from "./fields";
import type { Preview } from "./upload";

const TYPES: Choices = [
  "text",
  "bigint",
  "integer",
  "numeric",
  "double precision",
  "boolean",
  "date",
  "timestamp",
  "timestamptz",
  "time",
  "uuid",
  "jsonb",
].map((type) => [type, type]);

export function Reading({ draft, found }: { draft: Draft; found: Preview }) {
  const { files, warnings, rows_read, rows_bad, bad_rows } = found;
  const result = useMemo(
    () => ({ columns: found.columns.map(({ name, type }) => ({ name, type })), rows: found.rows }),
    [found],
  );
  const isCut = found.rows.length < rows_read - rows_bad;
  return (
    <>
      <Panel
        title="Preview"
        lead={
          <span className="muted small clip">
            {(isCut ? `${count(found.rows.length)} of ` : "") + plural(rows_read - rows_bad, "row")}
          </span>
        }
        flush
      >
        <div className="object-bar import-findings">
          {files.length > 1 && <Badge>{plural(files.length, "file")}</Badge>}
          {[...new Set(files.flatMap(({ findings }) => findings))].map((finding) => (
            <Badge key={finding}>{finding}</Badge>
          ))}
        </div>
        {found.rows.length === 0 ? <Empty title="No row can be read" /> : <Rows label="Preview" result={result} />}
        {warnings.length > 0 && (
          <p className="object-note row">
            <Info size={14} />
            {warnings.join("; ")}
          </p>
        )}
      </Panel>
      {rows_bad > 0 && <BadRows title="Bad rows" total={rows_bad} rows={bad_rows} />}
      <Panel
        title="Columns"
        lead={found.table.exists && <span className="muted small clip">The table decides their types.</span>}
        flush
      >
        <Columns draft={draft} found={found} />
      </Panel>
    </>
  );
}

function Columns({ draft: { types, stage }, found }: { draft: Draft; found: Preview }) {
  function setType(name: string, type: string | undefined) {
    const others = [...types].filter(([column]) => column !== name);
    change({ types: new Map(type === undefined ? others : [...others, [name, type]]) });
  }
  const examples = (index: number) =>
    [...new Set(found.rows.map((row) => row[index]?.slice(0, 80)).filter(Boolean))].slice(0, 5);
  return (
    <Table
      label="Columns"
      rows={found.columns.map((column, index) => ({ ...column, index }))}
      rowKey={({ name }) => name}
      columns={[
        {
          title: "In the file",
          cell: ({ written }) => <span className="object-short">{written}</span>,
          wideOnly: true,
        },
        {
          title: "In the table",
          cell: ({ name, target }) => (
            <span className="row">
              <code className="object-short">{target ?? name}</code>
              {target === null && <Badge tone="warn">not there</Badge>}
            </span>
          ),
        },
        {
          title: "Type",
          cell: ({ name, type }) =>
            found.table.exists || stage.is === "loading" ? (
              <code className="code-type">{type}</code>
            ) : (
              <span className="row import-type">
                <Choice
                  label={`Type of ${name}`}
                  unset={types.has(name) ? "Auto" : `${type} (auto)`}
                  choices={TYPES}
                  other="numeric(9, 2)"
                  value={types.get(name)}
                  onSet={(chosen) => setType(name, chosen)}
                />
              </span>
            ),
        },
        {
          title: "Values",
          cell: ({ index }) => <code className="muted">{examples(index).join(" · ")}</code>,
          fill: true,
          wideOnly: true,
        },
      ]}
    />
  );
}
