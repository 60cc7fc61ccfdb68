/** What the server is doing now: its queries, its background work and its nodes. */

import { useState } from "react";
import { useQuery } from "../../api/polling";
import { OWN_MARK, query } from "../../api/sql";
import { Code, SqlText } from "../../components/Code";
import { Badge, Button, StateBadge } from "../../components/controls";
import { Dialog } from "../../components/Dialog";
import { Facts, Panel } from "../../components/layout";
import { Await, Empty, Loading } from "../../components/states";
import { Table, type TableColumn } from "../../components/Table";
import { attempt } from "../../components/Toasts";
import { href } from "../../shell/route";
import { bytes, count, duration, plural } from "../../values/format";
import type { Worker } from "./samples";

interface Active {
  pid: number;
  role: string | null;
  application: string | null;
  client: string | null;
  state: string;
  waits: string | null;
  started: string;
  elapsed: number;
  query: string;
}

// The console's own polling shows only if it is slow.
const ACTIVE = `
  SELECT pid, usename AS role, application_name AS application, host(client_addr) AS client, state, wait_event_type AS waits,
    query_start::text AS started, greatest(0, extract(epoch FROM clock_timestamp() - query_start) * 1000) AS elapsed, query
  FROM pg_stat_activity
  WHERE state <> 'idle' AND pid <> pg_backend_pid()
    AND NOT (starts_with(query, $1) AND query_start > clock_timestamp() - interval '2 seconds')
  ORDER BY query_start`;

// A connection may have gone on to another statement since the list was read.
const CANCEL =
  "SELECT pg_cancel_backend(pid) AS sent FROM pg_stat_activity WHERE pid = $1 AND query_start = $2::timestamptz AND state = 'active'";

export function ActiveQueries() {
  const loaded = useQuery<Active>(ACTIVE, [OWN_MARK], 2000);
  const [shown, setShown] = useState<Active>();
  async function cancel({ pid, started }: Active) {
    const sending = query<{ sent: boolean }>(CANCEL, [pid, started]).then(([found]) => {
      if (!found?.sent) throw new Error("That statement had already ended.");
    });
    await attempt(sending, "Cancelled the statement");
    loaded.refresh();
  }
  const columns: TableColumn<Active>[] = [
    { title: "Statement", fill: true, cell: (row) => <SqlText sql={row.query.slice(0, 400)} /> },
    { title: "Role", wideOnly: true, cell: (row) => row.role },
    { title: "Application", wideOnly: true, cell: (row) => <span className="muted">{row.application}</span> },
    {
      title: "State",
      wideOnly: true,
      cell: ({ state, waits }) => (
        <Badge tone={state === "active" && waits !== "Lock" ? "accent" : "warn"}>
          {waits === "Lock" ? "waits for a lock" : state}
        </Badge>
      ),
    },
    { title: "Time", right: true, cell: (row) => duration(row.elapsed) },
    {
      title: "",
      right: true,
      cell: (row) =>
        row.state === "active" && (
          <Button
            className="compact"
            variant="danger"
            onClick={(event) => {
              event.stopPropagation();
              void cancel(row);
            }}
          >
            Cancel
          </Button>
        ),
    },
  ];
  return (
    <Panel title="Active queries" className="activity" flush>
      <Await loaded={loaded}>
        {(rows) =>
          rows.length === 0 ? (
            <Empty title="No queries are running" />
          ) : (
            <Table label="Active queries" columns={columns} rows={rows} rowKey={({ pid }) => pid} onSelect={setShown} />
          )
        }
      </Await>
      {shown && (
        <Dialog title={`Connection ${shown.pid}`} wide onClose={() => setShown(undefined)}>
          <Code sql={shown.query} />
          <Facts
            facts={[
              ["Role", shown.role],
              ["Application", shown.application || null],
              ["Client", shown.client],
              ["State", shown.state],
              ["Waits for", shown.waits],
              ["Started", shown.started],
            ]}
          />
        </Dialog>
      )}
    </Panel>
  );
}

const URGENCY = ["running", "paused", "failed"];
const MOST_WORKERS = 100;

const WORKER_COLUMNS: TableColumn<Worker>[] = [
  {
    title: "Name",
    fill: true,
    cell: ({ kind, schema, name, error }) => (
      <>
        <a
          href={
            kind === "live view" || kind === "matcher"
              ? href("catalog", schema, name)
              : href("flows", schema, name, kind)
          }
        >
          {schema === "public" ? name : `${schema}.${name}`}
        </a>{" "}
        {error && (
          <span className="muted" title={error}>
            {error}
          </span>
        )}
      </>
    ),
  },
  { title: "Kind", wideOnly: true, cell: ({ kind }) => <span className="muted">{kind}</span> },
  { title: "State", cell: ({ state }) => <StateBadge state={state} /> },
  {
    title: "Lag",
    right: true,
    cell: ({ lag, unit }) =>
      lag === null || unit === null
        ? count(lag)
        : unit === "bytes"
          ? bytes(lag)
          : plural(lag, unit.replace(/s$/, ""), unit),
  },
];

export function Background({ workers }: { workers?: Worker[] }) {
  // By name among equals, not by lag, so that rows do not jump about.
  const rows = workers?.toSorted(
    (a, b) => URGENCY.indexOf(b.state) - URGENCY.indexOf(a.state) || a.name.localeCompare(b.name),
  );
  return (
    <Panel title="In the background" className="activity" flush>
      {!rows ? (
        <Loading />
      ) : rows.length === 0 ? (
        <Empty title="No live views, dataflows or jobs" />
      ) : (
        <Table
          label="In the background"
          columns={WORKER_COLUMNS}
          rows={rows.slice(0, MOST_WORKERS)}
          rowKey={({ kind, schema, name }) => JSON.stringify([kind, schema, name])}
        />
      )}
      {rows && rows.length > MOST_WORKERS && (
        <p className="result-note">
          The first {MOST_WORKERS} of {count(rows.length)}.
        </p>
      )}
    </Panel>
  );
}

interface Node {
  name: string;
  role: string;
  is_leader: boolean;
  state: string;
  version: string;
  address: string | null;
  uptime: number;
  lag: number;
  connections: number;
  threads: number;
  memory_bytes: number;
}

const NODE_COLUMNS: TableColumn<Node>[] = [
  { title: "Name", cell: ({ name }) => name },
  { title: "State", cell: ({ state }) => <StateBadge state={state} /> },
  { title: "Role", cell: ({ role, is_leader }) => (is_leader ? "leader" : role) },
  { title: "Address", wideOnly: true, cell: ({ address }) => <span className="mono">{address}</span> },
  { title: "Version", wideOnly: true, cell: ({ version }) => version },
  { title: "Up for", right: true, wideOnly: true, cell: ({ uptime }) => duration(uptime) },
  { title: "Connections", right: true, wideOnly: true, cell: ({ connections }) => count(connections) },
  { title: "Threads", right: true, wideOnly: true, cell: ({ threads }) => count(threads) },
  { title: "Memory", right: true, cell: ({ memory_bytes }) => bytes(memory_bytes) },
  { title: "Lag", right: true, wideOnly: true, cell: ({ lag }) => count(lag) },
];

export function Nodes() {
  const loaded = useQuery<Node>(
    "SELECT *, round(extract(epoch FROM now() - started)) * 1000 AS uptime FROM sys.nodes ORDER BY name",
    [],
    5000,
  );
  return (
    <Panel title="Nodes" flush>
      <Await loaded={loaded}>
        {(rows) => <Table label="Nodes" columns={NODE_COLUMNS} rows={rows} rowKey={({ name }) => name} />}
      </Await>
    </Panel>
  );
}
