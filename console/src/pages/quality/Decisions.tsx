import { Undo2 } from "lucide-react";
import type { Loaded } from "../../api/polling";
import { Badge, IconButton } from "../../components/controls";
import { Panel } from "../../components/layout";
import { Await, Empty } from "../../components/states";
import { Table } from "../../components/Table";
import { ago, moment } from "../../values/format";
import { idOf, type Keys } from "./pairs";

export interface Decision extends Keys {
  decision: string;
  in_force: boolean;
  decided_by: string | null;
  decided_at: string;
}

export const DECISIONS =
  "SELECT * FROM sys.matcher_decisions WHERE schema = $1 AND matcher = $2 ORDER BY decided_at DESC LIMIT 100";

/** What has been decided lately, by anyone. */
export function Decisions({ loaded, onForget }: { loaded: Loaded<Decision[]>; onForget: (keys: Keys) => void }) {
  return (
    <Panel title="Latest decisions" className="quality-list" flush>
      <Await loaded={loaded}>
        {(rows) =>
          rows.length === 0 ? (
            <Empty title="Nothing has been decided" />
          ) : (
            <Table
              label="Decisions"
              rows={rows}
              rowKey={idOf}
              columns={[
                {
                  title: "Keys",
                  cell: (it) => <code className="object-prose">{`${it.left_key}, ${it.right_key}`}</code>,
                  fill: true,
                },
                {
                  title: "Decision",
                  cell: ({ decision, in_force }) => (
                    <Badge tone={in_force ? (decision === "match" ? "good" : "warn") : "plain"}>
                      {(decision === "match" ? "same" : "different") + (in_force ? "" : ", not in force")}
                    </Badge>
                  ),
                },
                {
                  title: "By",
                  cell: (it) => (
                    <span
                      className="object-short muted"
                      title={moment(it.decided_at)}
                    >{`${it.decided_by ?? ""}, ${ago(it.decided_at)}`}</span>
                  ),
                  wideOnly: true,
                },
                {
                  title: "",
                  cell: (it) => <IconButton icon={Undo2} label="Forget this decision" onClick={() => onForget(it)} />,
                  right: true,
                },
              ]}
            />
          )
        }
      </Await>
    </Panel>
  );
}
