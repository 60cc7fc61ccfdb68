/** The rows that were set aside. The list stands still until it is asked again, since rows are chosen in it. */

import { ChevronLeft, ChevronRight, CircleCheck, RefreshCw, Trash2 } from "lucide-react";
import { useState } from "react";
import { ServerError } from "../../api/request";
import { Button, IconButton, SearchBox } from "../../components/controls";
import { Await, Empty } from "../../components/states";
import { Table } from "../../components/Table";
import { attempt, toast } from "../../components/Toasts";
import { Confirm } from "../../objects/Confirm";
import { labelOf, type DatabaseObject } from "../../objects/objects";
import { navigate } from "../../shell/route";
import { count, moment, plural } from "../../values/format";
import { placeOf, RejectDialog } from "./RejectDialog";
import { deleteAll, deleteChosen, PAGE, useRejects, useTargets, useTotal, type Reject } from "./rejects";

export function Rejects({ objects, target }: { objects: DatabaseObject[]; target?: string }) {
  const [text, setText] = useState("");
  const [page, setPage] = useState(0);
  const [ticked, setTicked] = useState<readonly string[]>([]);
  const [opened, setOpened] = useState<Reject | null>(null);
  const [isAsking, setAsking] = useState(false);
  const filter = { target: target ?? null, text: text.trim() };
  const [targets, totals, rejects] = [useTargets(), useTotal(filter), useRejects(filter, page)];
  const total = totals.data?.[0];
  const chosen = (rejects.data ?? []).map(({ id }) => id).filter((id) => ticked.includes(id));
  const objectOf = (oid: string | number | null) => objects.find((object) => object.oid === Number(oid));
  const nameOf = (oid: string | number | null, stored: string | null) => {
    const object = objectOf(oid);
    return object ? labelOf(object) : (stored ?? "");
  };

  function refresh() {
    for (const loaded of [targets, totals, rejects]) loaded.refresh();
  }
  async function remove(deletion: Promise<number>, meant: number) {
    const report = (gone: number) => {
      const hint =
        "The others were gone already, or your role may not insert into their target, which deleting them takes.";
      const message = `${count(gone)} of ${plural(meant, "row")} deleted`;
      toast(gone < meant ? new ServerError({ code: "", message, hint }) : `Deleted ${plural(gone, "row")}`);
    };
    await attempt(deletion.then(report));
    setTicked([]);
    setPage(0);
    refresh();
  }

  if (targets.data?.length === 0) {
    return (
      <Empty icon={CircleCheck} title="There are no rejected rows that you may read">
        <p>Imports, expectations, live views, dataflows, sources and sinks keep the rows that they set aside here.</p>
        <Button icon={RefreshCw} onClick={refresh}>
          Look again
        </Button>
      </Empty>
    );
  }
  const doomed = chosen.length || (total?.rows ?? 0);
  return (
    <>
      <div className="object-bar">
        <select
          aria-label="Target"
          value={target ?? ""}
          onChange={({ target: { value } }) => navigate("quality", "rejects", ...(value ? [value] : []))}
        >
          <option value="">All targets</option>
          {target && !targets.data?.some(({ oid }) => oid === target) && (
            <option value={target}>{nameOf(target, target)} (0)</option>
          )}
          {targets.data?.map(
            ({ oid, name, rows }) =>
              oid && <option key={oid} value={oid}>{`${nameOf(oid, name)} (${count(rows)})`}</option>,
          )}
        </select>
        <SearchBox
          label="Search rows and reasons"
          value={text}
          onChange={(typed) => {
            setText(typed);
            setPage(0);
          }}
        />
        <div className="page-actions row">
          <IconButton icon={RefreshCw} label="Look again" onClick={refresh} />
          <Button icon={Trash2} variant="danger" disabled={doomed === 0} onClick={() => setAsking(true)}>
            {chosen.length > 0 ? `Delete ${count(chosen.length)}` : "Delete all"}
          </Button>
        </div>
      </div>
      <Await loaded={rejects}>
        {(rows) => (
          <div className="panel quality-rejects">
            {rows.length === 0 ? (
              <Empty title="Nothing matches" />
            ) : (
              <Table
                label="Rejected rows"
                rows={rows}
                rowKey={({ id }) => id}
                onSelect={setOpened}
                isSelected={({ id }) => chosen.includes(id)}
                columns={[
                  {
                    title: "",
                    cell: ({ id }) => (
                      <input
                        type="checkbox"
                        aria-label="Choose this row"
                        checked={chosen.includes(id)}
                        onClick={(event) => event.stopPropagation()}
                        onChange={({ target: { checked } }) =>
                          setTicked(checked ? [...chosen, id] : chosen.filter((it) => it !== id))
                        }
                      />
                    ),
                  },
                  { title: "When", cell: ({ at }) => <span className="muted">{moment(at)}</span>, wideOnly: true },
                  {
                    title: "Target",
                    cell: (it) => <span className="object-short quality-name">{nameOf(it.target_oid, it.target)}</span>,
                    wideOnly: true,
                  },
                  { title: "From", cell: (it) => <span className="object-short">{placeOf(it)}</span>, wideOnly: true },
                  {
                    title: "Reason",
                    cell: ({ reason }) => <span className="object-short quality-reason">{reason}</span>,
                  },
                  { title: "Row", cell: ({ raw }) => <code>{raw}</code>, fill: true },
                ]}
              />
            )}
            {total && rows.length > 0 && (
              <div className="object-note row">
                <span className="grow">{`${count(page * PAGE + 1)} to ${count(page * PAGE + rows.length)} of ${count(total.rows)}`}</span>
                <IconButton
                  icon={ChevronLeft}
                  label="Newer rows"
                  disabled={page === 0}
                  onClick={() => setPage(page - 1)}
                />
                <IconButton
                  icon={ChevronRight}
                  label="Older rows"
                  disabled={(page + 1) * PAGE >= total.rows}
                  onClick={() => setPage(page + 1)}
                />
              </div>
            )}
          </div>
        )}
      </Await>
      {opened && (
        <RejectDialog
          reject={opened}
          target={objectOf(opened.target_oid)}
          onDelete={() => {
            setOpened(null);
            void remove(deleteChosen([opened.id]), 1);
          }}
          onClose={() => setOpened(null)}
        />
      )}
      {isAsking && total && (
        <Confirm
          title={`Delete ${plural(doomed, "rejected row")}?`}
          action="Delete"
          onConfirm={() => void remove(chosen.length > 0 ? deleteChosen(chosen) : deleteAll(filter, total), doomed)}
          onClose={() => setAsking(false)}
        >
          This may be the only copy of{" "}
          {chosen.length > 0 ? "the rows that you chose" : "the rows that the list has, on all its pages"}.
        </Confirm>
      )}
    </>
  );
}
