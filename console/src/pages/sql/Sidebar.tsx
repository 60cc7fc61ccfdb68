/** Beside the editor: what there is to query, and what was run before. */

import { Activity, ChevronDown, ChevronRight, Eye, Play, Table2, Waves } from "lucide-react";
import { useState } from "react";
import type { Loaded } from "../../api/polling";
import { spellName } from "../../api/quote";
import { spell, SYSTEM_SCHEMAS, type Relation } from "../../api/relations";
import { SqlText } from "../../components/Code";
import { Button, IconButton, SearchBox } from "../../components/controls";
import { Await, Empty } from "../../components/states";
import { Tabs } from "../../components/Tabs";
import { href } from "../../shell/route";
import { ago, count, duration } from "../../values/format";
import { shortType } from "../../values/result";
import { useStore, type Store } from "../../values/store";
import type { Past } from "./saved";

interface Props {
  relations: Loaded<Relation[]>;
  history: Store<Past[]>;
  onInsert: (text: string) => void;
  onStatement: (sql: string, run: boolean) => void;
}

const ICONS = { table: Table2, view: Eye, stream: Waves, "live view": Activity };
const LISTS = [
  { id: "tables", label: "Tables" },
  { id: "history", label: "History" },
];
const MOST_LISTED = 300;

export function Sidebar(props: Props) {
  const [list, setList] = useState("tables");
  const [filter, setFilter] = useState("");
  const matches = (text: string) => text.toLowerCase().includes(filter.trim().toLowerCase());
  return (
    <aside className="sql-side" aria-label="Tables and history">
      <div className="sql-bar">
        <Tabs label="Lists" tabs={LISTS} current={list} onChange={setList} />
      </div>
      <SearchBox label="Filter" value={filter} onChange={setFilter} />
      <div className="sql-list">
        {list === "history" ? (
          <History {...props} matches={matches} />
        ) : (
          <Await loaded={props.relations}>
            {(all) => {
              const found = all.filter(
                ({ schema, name, columns }) =>
                  matches(`${schema}.${name}`) || columns.some((column) => matches(column.name)),
              );
              const own = found.filter(({ schema }) => !SYSTEM_SCHEMAS.includes(schema));
              const listed = [...own, ...found.filter(({ schema }) => schema === "sys")];
              return (
                <>
                  {own.length === 0 && filter === "" && (
                    <p className="muted small sql-hint">
                      No tables yet. Create one, or <a href={href("import")}>import a file</a>.
                    </p>
                  )}
                  {listed.length === 0 && <Empty title="Nothing matches" />}
                  {[...new Set(listed.map(({ schema }) => schema))].map((name) => (
                    <Schema
                      key={name}
                      {...props}
                      name={name}
                      members={listed.filter(({ schema }) => schema === name)}
                      opens={name !== "sys" || filter !== ""}
                    />
                  ))}
                </>
              );
            }}
          </Await>
        )}
      </div>
    </aside>
  );
}

function Schema({ name, members, opens, ...props }: Props & { name: string; members: Relation[]; opens: boolean }) {
  const [chosen, setOpen] = useState<boolean>();
  const isOpen = chosen ?? opens;
  return (
    <>
      <button type="button" className="sql-entry muted" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        {isOpen ? <ChevronDown size={14} /> : <ChevronRight size={14} />}
        <h3 className="grow clip">{name}</h3>
        <small>{count(members.length)}</small>
      </button>
      {isOpen &&
        members.slice(0, MOST_LISTED).map((relation) => <Member key={relation.name} {...props} relation={relation} />)}
      {isOpen && members.length > MOST_LISTED && (
        <p className="muted small sql-hint">Filter to find the other {count(members.length - MOST_LISTED)}.</p>
      )}
    </>
  );
}

function Member({ relation, onInsert, onStatement }: Props & { relation: Relation }) {
  const [isOpen, setOpen] = useState(false);
  const { name, kind, columns } = relation;
  const Icon = ICONS[kind];
  return (
    <>
      <div className="sql-member">
        <button
          type="button"
          className="sql-entry"
          title={`${name} (${kind})`}
          aria-expanded={isOpen}
          onClick={() => setOpen(!isOpen)}
        >
          <Icon size={14} className={kind === "live view" ? "code-type" : "muted"} />
          <span className="clip">{name}</span>
        </button>
        <IconButton
          icon={Play}
          label={`Query ${name}`}
          onClick={() => onStatement(`SELECT * FROM ${spell(relation)} LIMIT 1000;`, true)}
        />
      </div>
      {isOpen &&
        columns.map((column) => (
          <button
            key={column.name}
            type="button"
            className="sql-entry sql-column"
            title={`Insert ${column.name}`}
            onClick={() => onInsert(spellName(column.name))}
          >
            <span className="grow clip">{column.name}</span>
            <small className="clip">{shortType(column.type)}</small>
          </button>
        ))}
    </>
  );
}

function History({ history, onStatement, matches }: Props & { matches: (text: string) => boolean }) {
  const all = useStore(history);
  const found = all.filter(({ sql }) => matches(sql));
  if (found.length === 0) return <Empty title={all.length === 0 ? "Nothing has run yet" : "Nothing matches"} />;
  return (
    <>
      {found.map(({ sql, time, elapsed, hasFailed }) => (
        <button key={sql} type="button" className="sql-past" onClick={() => onStatement(sql, false)}>
          <SqlText sql={sql.slice(0, 300)} />
          <small>
            {ago(time)} · {hasFailed ? <span className="sql-failed">failed</span> : duration(elapsed)}
          </small>
        </button>
      ))}
      <Button variant="quiet" onClick={() => history.set([])}>
        Clear the history
      </Button>
    </>
  );
}
