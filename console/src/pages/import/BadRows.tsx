import type { ReactNode } from "react";
import { Badge } from "../../components/controls";
import { Panel } from "../../components/layout";
import { Table } from "../../components/Table";
import { count } from "../../values/format";

export interface BadRow {
  place: string | null;
  message: string | null;
  raw: string | null;
}

interface Props {
  title: string;
  /** How many there are, of which `rows` are the first. */
  total: number;
  rows: BadRow[];
  actions?: ReactNode;
}

export function BadRows({ title, total, rows, actions }: Props) {
  return (
    <Panel title={title} lead={<Badge tone="bad">{count(total)}</Badge>} actions={actions} className="import-bad" flush>
      <Table
        label={title}
        rows={rows}
        rowKey={(_, index) => index}
        columns={[
          { title: "Place", cell: ({ place }) => <span className="object-short">{place}</span> },
          { title: "Why", cell: ({ message }) => <p className="object-prose import-why">{message}</p> },
          { title: "Row", cell: ({ raw }) => <code>{raw?.slice(0, 400)}</code>, fill: true, wideOnly: true },
        ]}
      />
      {total > rows.length && <p className="object-note">These are the first {count(rows.length)}.</p>}
    </Panel>
  );
}
