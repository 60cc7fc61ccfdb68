import { Panel } from "../../components/layout";
import { Empty } from "../../components/states";
import { Table } from "../../components/Table";
import { ObjectLink } from "../../objects/ObjectLink";
import { isRelation, type DatabaseObject } from "../../objects/objects";
import { bytes, count } from "../../values/format";
import { sizeOf, useSizes } from "./sizes";

const MOST_LISTED = 300;

/** A line for each object, with its comment and size. */
export function Contents({ objects }: { objects: DatabaseObject[] }) {
  const sizes = useSizes().data;
  const rows = objects
    .slice(0, MOST_LISTED)
    .map((it) => ({ ...it, size: isRelation(it) ? sizeOf(sizes, it) : undefined }));
  return (
    <Panel title="Contents" flush>
      {rows.length === 0 ? (
        <Empty title="There is nothing here that you may read" />
      ) : (
        <Table
          label="Contents"
          rows={rows}
          rowKey={({ oid }) => oid}
          columns={[
            { title: "Name", cell: (object) => <ObjectLink object={object} /> },
            { title: "Kind", cell: ({ kind }) => <span className="muted">{kind}</span> },
            { title: "Comment", cell: ({ comment }) => comment, fill: true, wideOnly: true },
            { title: "Rows", cell: ({ size }) => size && count(size.rows), right: true },
            { title: "Memory", cell: ({ size }) => size && bytes(size.memory_bytes), right: true, wideOnly: true },
            {
              title: "Owner",
              cell: ({ owner }) => <span className="object-short muted">{owner}</span>,
              wideOnly: true,
            },
          ]}
        />
      )}
      {objects.length > rows.length && (
        <p className="object-note">{count(objects.length - rows.length)} more. Search to find them.</p>
      )}
    </Panel>
  );
}
