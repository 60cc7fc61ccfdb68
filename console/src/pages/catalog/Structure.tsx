/** What only a relation has: columns, keys, indexes and rules, and rows. */

import { KeyRound, Lock, Network, RefreshCw } from "lucide-react";
import { useState } from "react";
import { useQuery } from "../../api/polling";
import { SqlText } from "../../components/Code";
import { Button, IconButton } from "../../components/controls";
import { Panel } from "../../components/layout";
import { Await, Empty } from "../../components/states";
import { Table } from "../../components/Table";
import { catalogRoute, type DatabaseObject } from "../../objects/objects";
import { Rows, useRows } from "../../objects/Rows";
import { href } from "../../shell/route";
import { selectReadable, useColumns, type Attribute } from "./columns";

interface Rule {
  kind: string;
  name: string;
  definition: string;
}

const SAMPLED = 50;

const RULES = `
  SELECT kind, name, definition FROM (
    SELECT strpos('pufxc', contype::text) AS place, conname::text AS name, pg_get_constraintdef(oid, true) AS definition,
      CASE contype WHEN 'p' THEN 'primary key' WHEN 'u' THEN 'unique' WHEN 'f' THEN 'foreign key'
        WHEN 'c' THEN 'check' ELSE 'constraint' END AS kind
      FROM pg_constraint WHERE conrelid = $1::int8::oid
    UNION ALL SELECT 6, relname::text, pg_get_indexdef(indexrelid), 'index'
      FROM pg_index JOIN pg_class ON oid = indexrelid WHERE indrelid = $1::int8::oid
        AND NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid AND conrelid = indrelid AND contype <> 'f')
    UNION ALL SELECT 7, name, definition, 'expectation' FROM sys.expectations WHERE schema = $2 AND relation = $3
    UNION ALL SELECT 8, conrelid::regclass::text, pg_get_constraintdef(oid, true), 'referred to by'
      FROM pg_constraint WHERE confrelid = $1::int8::oid
  ) rules ORDER BY place, name`;

export function Structure({ object }: { object: DatabaseObject }) {
  const columns = useColumns(object);
  const rules = useQuery<Rule>(RULES, [object.oid, object.schema, object.name]);
  const ruleName = ({ kind, name }: Rule) =>
    kind === "expectation" ? <a href={href("quality", "expectations", object.schema, name)}>{name}</a> : name;
  return (
    <>
      <Panel title="Columns" flush>
        <Await loaded={columns}>{(rows) => <Columns object={object} columns={rows} />}</Await>
      </Panel>
      {(rules.error !== undefined || Boolean(rules.data?.length)) && (
        <Panel title="Keys, indexes and rules" flush>
          <Await loaded={rules}>
            {(rows) => (
              <Table
                label="Keys, indexes and rules"
                rows={rows}
                rowKey={(_, index) => index}
                columns={[
                  { title: "Name", cell: (rule) => <span className="object-short">{ruleName(rule)}</span> },
                  { title: "Kind", cell: ({ kind }) => <span className="muted">{kind}</span>, wideOnly: true },
                  {
                    title: "Definition",
                    cell: ({ definition }) => (
                      <p className="object-prose">
                        <SqlText sql={definition} />
                      </p>
                    ),
                    fill: true,
                  },
                ]}
              />
            )}
          </Await>
        </Panel>
      )}
      {columns.data && <Sample object={object} columns={columns.data} />}
    </>
  );
}

function Columns({ object, columns }: { object: DatabaseObject; columns: Attribute[] }) {
  return (
    <Table
      label="Columns"
      rows={columns}
      rowKey={({ name }) => name}
      columns={[
        {
          title: "Name",
          cell: ({ name, is_key, is_readable }) => (
            <span className="row catalog-column">
              <span className="object-short mono" title={name}>
                {name}
              </span>
              {is_key && <KeyRound size={12} role="img" aria-label="in the primary key" />}
              {!is_readable && <Lock size={12} role="img" aria-label="hidden from your role" />}
            </span>
          ),
        },
        { title: "Type", cell: ({ type }) => <span className="object-short mono code-type">{type}</span> },
        { title: "Null", cell: ({ not_null }) => not_null && <span className="muted">not null</span>, wideOnly: true },
        {
          title: "Default",
          cell: ({ filled }) => (
            <span className="object-short" title={filled ?? undefined}>
              <SqlText sql={filled ?? ""} />
            </span>
          ),
          wideOnly: true,
        },
        { title: "Comment", cell: ({ comment }) => <p className="object-prose">{comment}</p>, fill: true },
        {
          title: "",
          cell: ({ name }) => (
            <a className="row muted" href={href(...catalogRoute(object, "lineage", name))} title={`Lineage of ${name}`}>
              <Network size={14} />
            </a>
          ),
          wideOnly: true,
        },
      ]}
    />
  );
}

function Sample({ object, columns }: { object: DatabaseObject; columns: Attribute[] }) {
  // A plain view may take any time, and a link must not run other roles' code.
  const [isWanted, setWanted] = useState(object.kind !== "view");
  const order = object.kind === "stream" && columns.every((it) => it.is_readable) ? " ORDER BY _offset DESC" : "";
  const loaded = useRows(isWanted ? `${selectReadable(object, columns)}${order} LIMIT ${SAMPLED}` : null);
  return (
    <Panel
      title="Sample"
      lead={order && <span className="muted small">the newest first</span>}
      actions={isWanted && <IconButton icon={RefreshCw} label="Read again" onClick={loaded.refresh} />}
      flush
    >
      {isWanted ? (
        <Await loaded={loaded}>
          {(result) =>
            result.rows.length === 0 ? <Empty title="It has no rows" /> : <Rows label="Sample" result={result} />
          }
        </Await>
      ) : (
        <Empty title="A view's rows come from running its query">
          <Button onClick={() => setWanted(true)}>Show {SAMPLED} rows</Button>
        </Empty>
      )}
    </Panel>
  );
}
