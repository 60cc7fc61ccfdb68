/** The objects by schema and kind, narrowed by a search in names, comments and the names of columns. */

import { ChevronDown, ChevronRight } from "lucide-react";
import { Fragment, useRef, useState, type KeyboardEvent } from "react";
import { useQuery } from "../../api/polling";
import { SearchBox } from "../../components/controls";
import { Empty } from "../../components/states";
import { useKeys } from "../../objects/keys";
import { byKind, catalogRoute, iconOf, pluralOf, type DatabaseObject } from "../../objects/objects";
import { href } from "../../shell/route";
import { count } from "../../values/format";

const MOST_LISTED = 1000;

const COLUMNS = `
  SELECT attrelid::int8 AS oid, min(attname::text) AS name FROM pg_attribute
  WHERE attnum > 0 AND NOT attisdropped AND strpos(lower(attname::text), lower($1)) > 0 GROUP BY 1`;

export function ObjectList({ objects, current }: { objects: DatabaseObject[]; current?: DatabaseObject }) {
  const frame = useRef<HTMLElement>(null);
  const [text, setText] = useState("");
  const [kind, setKind] = useState("");
  const [closed, setClosed] = useState<readonly string[]>([]);
  const sought = text.trim().toLowerCase();
  const { data: found } = useQuery<{ oid: number; name: string }>(sought ? COLUMNS : null, [sought]);
  useKeys({ "/": () => frame.current?.querySelector("input")?.select() });

  const columns = new Map(found?.map(({ oid, name }) => [oid, name]));
  const isNamed = ({ schema, name }: DatabaseObject) => `${schema}.${name}`.toLowerCase().includes(sought);
  const columnOf = (object: DatabaseObject) => (object.kind === "index" ? undefined : columns.get(object.oid));
  const members = objects.filter((object) => object.kind !== "schema").sort(byKind);
  const listed = members
    // An index is on its table's page, so here it shows only when it is asked for.
    .filter((object) => (kind ? object.kind === kind : object.kind !== "index" || sought || object === current))
    .filter((object) => isNamed(object) || object.comment?.toLowerCase().includes(sought) || columnOf(object));
  const isNarrowed = Boolean(sought || kind);
  const isOpen = (schema: string) => isNarrowed || !closed.includes(schema);
  const open = listed.filter(({ schema }) => isOpen(schema));
  const shown = open.slice(0, MOST_LISTED);
  const schemas = [...new Set((isNarrowed ? shown : objects).map(({ schema }) => schema))].sort();

  function onKeyDown(event: KeyboardEvent<HTMLElement>) {
    if (event.target instanceof HTMLSelectElement) return;
    const stops = [...event.currentTarget.querySelectorAll<HTMLElement>("input, a.catalog-entry")];
    const at = stops.findIndex((stop) => stop === event.target);
    if (event.key === "Enter" && at === 0) stops[1]?.click();
    if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
    event.preventDefault();
    stops[at + (event.key === "ArrowDown" ? 1 : -1)]?.focus();
  }

  return (
    <nav ref={frame} className="catalog-list" aria-label="Objects" onKeyDown={onKeyDown}>
      <div className="row">
        <SearchBox label="Search" value={text} onChange={setText} />
        <select aria-label="Kind" value={kind} onChange={(event) => setKind(event.target.value)}>
          <option value="">all kinds</option>
          {[...new Set(members.map((object) => object.kind))].map((known) => (
            <option key={known} value={known}>
              {pluralOf(known)}
            </option>
          ))}
        </select>
      </div>
      <div className="catalog-entries">
        {schemas.map((schema) => (
          <section key={schema}>
            <div className="catalog-schema row">
              <button
                type="button"
                aria-label={`Objects in ${schema}`}
                aria-expanded={isOpen(schema)}
                onClick={() =>
                  setClosed(closed.includes(schema) ? closed.filter((it) => it !== schema) : [...closed, schema])
                }
              >
                {isOpen(schema) ? <ChevronDown size={14} /> : <ChevronRight size={14} />}
              </button>
              <a className="clip grow" href={href("catalog", schema)}>
                {schema}
              </a>
              <span className="tab-count">{count(listed.filter((object) => object.schema === schema).length)}</span>
            </div>
            {shown
              .filter((object) => object.schema === schema)
              .map((object, index, all) => (
                <Fragment key={object.oid}>
                  {all[index - 1]?.kind !== object.kind && <h3>{pluralOf(object.kind)}</h3>}
                  <Entry
                    object={object}
                    isCurrent={object === current}
                    why={isNamed(object) ? object.arguments : (columnOf(object) ?? object.comment)}
                  />
                </Fragment>
              ))}
          </section>
        ))}
        {listed.length === 0 && <Empty title={isNarrowed ? "Nothing matches" : "No objects yet"} />}
        {open.length > shown.length && (
          <p className="object-note">{count(open.length - shown.length)} more. Search to find them.</p>
        )}
      </div>
    </nav>
  );
}

function Entry({ object, isCurrent, why }: { object: DatabaseObject; isCurrent: boolean; why: string | null }) {
  const Icon = iconOf(object.kind);
  return (
    <a
      className="catalog-entry row"
      href={href(...catalogRoute(object))}
      title={object.comment ?? object.name}
      aria-current={isCurrent ? "page" : undefined}
    >
      <Icon size={14} />
      <span className="clip">{object.name}</span>
      {why && <span className="clip grow muted small">{why}</span>}
    </a>
  );
}
