/** What the catalogs know of an object of any kind. */

import { useQuery } from "../../api/polling";
import { quoteName } from "../../api/quote";
import { Code } from "../../components/Code";
import { Facts, Panel } from "../../components/layout";
import { Await } from "../../components/states";
import { Table } from "../../components/Table";
import { ObjectLink } from "../../objects/ObjectLink";
import { byKind, isRelation, type DatabaseObject } from "../../objects/objects";
import { href } from "../../shell/route";
import { bytes, count } from "../../values/format";
import { Contents } from "./Contents";
import { Structure } from "./Structure";
import { sizeOf, useSizes } from "./sizes";

/** The kinds that `SHOW CREATE` does not know. */
const UNPRINTED = ["token", "statistics"];

const RIGHTS = `
  WITH lists (acl, part) AS (
    SELECT coalesce(relacl, acldefault(CASE relkind WHEN 'S' THEN 's' ELSE 'r' END::"char", relowner)), NULL::text
      FROM pg_class WHERE oid = $1::int8::oid AND relkind IN ('r', 'p', 'v', 'm', 'S')
    UNION ALL SELECT attacl, attname::text FROM pg_attribute WHERE attrelid = $1::int8::oid AND attacl IS NOT NULL
    UNION ALL SELECT coalesce(proacl, acldefault('f', proowner)), NULL FROM pg_proc WHERE oid = $1::int8::oid
    UNION ALL SELECT coalesce(nspacl, acldefault('n', nspowner)), NULL FROM pg_namespace WHERE oid = $1::int8::oid
    UNION ALL SELECT coalesce(typacl, acldefault('T', typowner)), NULL FROM pg_type
      WHERE oid = $1::int8::oid AND $2 IN ('type', 'domain')
  ), granted AS (
    SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE pg_get_userbyid(grantee)::text END AS role,
      lower(privilege_type) || coalesce(' (' || string_agg(part, ', ') || ')', '') AS privilege
    FROM lists, aclexplode(acl) GROUP BY grantee, privilege_type, part IS NULL
  )
  SELECT role, string_agg(privilege, ', ' ORDER BY privilege) AS privileges FROM granted GROUP BY role ORDER BY role`;

export function Documentation({ object, objects }: { object: DatabaseObject; objects: DatabaseObject[] }) {
  const { kind, schema, comment, owner } = object;
  const sizes = useSizes().data;
  const size = isRelation(object) ? sizeOf(sizes, object) : undefined;
  const rights = useQuery<{ role: string; privileges: string }>(RIGHTS, [object.oid, kind]);
  const table = objects.find((it) => isRelation(it) && it.schema === schema && it.name === object.relation);
  const measure = (figure?: number | null) => (figure == null ? null : bytes(figure));
  return (
    <>
      <div className="columns">
        <Panel title="About">
          <p className={comment ? "object-prose" : "muted"}>{comment ?? "It has no comment."}</p>
          <Facts
            facts={[
              ["Schema", kind === "schema" ? null : <a href={href("catalog", schema)}>{schema}</a>],
              ["Owner", owner],
              ["Arguments", object.arguments ? <code>{object.arguments}</code> : null],
              ["On", table && <ObjectLink object={table} />],
              ["Rows", size && count(size.rows)],
              ["Memory", measure(size?.memory_bytes)],
              ["Indexes", measure(size?.index_bytes)],
              ["On disk", measure(size?.disk_bytes)],
            ]}
          />
        </Panel>
        {(rights.error !== undefined || Boolean(rights.data?.length)) && (
          <Panel title="Rights" flush>
            <Await loaded={rights}>
              {(rows) => (
                <Table
                  label="Rights"
                  rows={rows}
                  rowKey={({ role }) => role}
                  columns={[
                    { title: "Role", cell: ({ role }) => <span className="object-short">{role}</span> },
                    {
                      title: "May",
                      cell: ({ privileges }) => <p className="object-prose">{privileges}</p>,
                      fill: true,
                    },
                  ]}
                />
              )}
            </Await>
          </Panel>
        )}
      </div>
      {isRelation(object) && <Structure object={object} />}
      {kind === "schema" && (
        <Contents objects={objects.filter((it) => it.schema === schema && it !== object).sort(byKind)} />
      )}
      {!UNPRINTED.includes(kind) && <Definition object={object} />}
    </>
  );
}

function Definition({ object: { kind, schema, name, arguments: signature } }: { object: DatabaseObject }) {
  // The kind and the signature are SQL already, as the server printed them.
  const target =
    kind === "schema" ? quoteName(name) : quoteName(schema, name) + (signature === null ? "" : `(${signature})`);
  const loaded = useQuery<{ create_statement: string }>(`SHOW CREATE ${kind} ${target}`);
  return (
    <Panel title="Definition">
      <Await loaded={loaded}>{([row]) => <Code sql={row?.create_statement ?? ""} />}</Await>
    </Panel>
  );
}
