/** The SQL page: tabs, each with an editor and the results of its last run. */

import { ListTree, PanelLeft, Play, Square, Timer } from "lucide-react";
import { useEffect, useMemo, useRef, useState } from "react";
import { usePolled, useQuery } from "../../api/polling";
import { loadRelations } from "../../api/relations";
import { useSession } from "../../api/session";
import { Button, IconButton, MOD } from "../../components/controls";
import { Page } from "../../components/layout";
import { toast } from "../../components/Toasts";
import { asError } from "../../api/request";
import { handedOver } from "../../shell/route";
import { statements } from "../../values/statements";
import { savedStore, useStore } from "../../values/store";
import { ROUTINES, type Routine } from "./completion";
import { Editor, type EditorHandle } from "./Editor";
import { Outcomes } from "./Outcomes";
import { addTab, QueryTabs } from "./QueryTabs";
import { isRunning, start, workspaceOf, type Mode } from "./runs";
import { draftsOf, historyOf, remember } from "./saved";
import { Sidebar } from "./Sidebar";
import { Splitter } from "./Splitter";
import "./sql.css";

const editorShare = savedStore("editor-share", (found) => (typeof found === "number" ? found : 36));
const isNarrow = () => matchMedia("(width < 760px)").matches;

export default function Sql() {
  const session = useSession();
  const [drafts, history] = [draftsOf(session), historyOf(session)];
  const { current, tabs } = useStore(drafts);
  const tab = tabs.find(({ id }) => id === current) ?? tabs[0] ?? { id: 1, sql: "" };
  const workspace = workspaceOf(tab.id);
  const run = useStore(workspace.run);
  const share = useStore(editorShare);
  const editor = useRef<EditorHandle>(null);
  // The lists are open on a wide screen and closed on a narrow one, unless this says otherwise.
  const [isToggled, setToggled] = useState(false);
  const relations = usePolled("relations", loadRelations, 30_000);
  const routines = useQuery<Routine>(ROUTINES);
  const names = useMemo(
    () => ({ relations: relations.data ?? [], routines: routines.data ?? [] }),
    [relations.data, routines.data],
  );

  async function execute(id: number, mode: Mode, chosen?: { sql: string; from: number }) {
    if (!chosen?.sql.trim() || isRunning(workspaceOf(id).run.get())) return;
    // EXPLAIN covers only the first statement, and the others would really run.
    if (mode !== "run" && statements(chosen.sql).length !== 1)
      return toast(asError("Select one statement to explain."));
    const ended = await start(workspaceOf(id), mode, chosen.sql, chosen.from);
    if (mode === "run") remember(history, ended);
    if (
      ended.outcomes.some(({ command = "" }) => /^(CREATE|ALTER|DROP|IMPORT|GRANT|REVOKE|DO|CALL)/.test(command)) ||
      /\b(into|create)\b/i.test(ended.sql)
    ) {
      relations.refresh();
      routines.refresh();
    }
  }
  const go = (mode: Mode, all = false) => void execute(tab.id, mode, editor.current?.chosen(all));

  const arrival = useStore(handedOver);
  useEffect(() => {
    if (!arrival || handedOver.get() !== arrival) return;
    handedOver.set(null);
    const same = tabs.find(({ sql }) => sql === arrival.sql);
    if (same) drafts.set({ current: same.id, tabs });
    const id = same?.id ?? addTab(drafts, arrival.sql);
    if (arrival.run) void execute(id, "run", { sql: arrival.sql, from: 0 });
  });

  useEffect(() => {
    function onKey(event: KeyboardEvent) {
      if (!(MOD === "Ctrl" ? event.ctrlKey : event.metaKey) || event.altKey || document.querySelector("dialog[open]"))
        return;
      if (event.key === "Enter") go("run", event.shiftKey);
      else if (event.key === "e") go("explain");
      else if (event.key === ".") workspace.cancel();
      else return;
      event.preventDefault();
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  });

  const isBusy = isRunning(run);
  return (
    <Page title="SQL" lead={<QueryTabs drafts={drafts} current={tab.id} />} fill>
      <div className={`sql ${isToggled ? "toggled" : ""}`}>
        <Sidebar
          relations={relations}
          history={history}
          onInsert={(text) => editor.current?.insert(text)}
          onStatement={(sql, runs) => {
            editor.current?.append(sql);
            if (isNarrow()) setToggled(false);
            if (runs) go("run");
          }}
        />
        <div className="sql-work">
          <div className="sql-input" style={{ height: `${share}%` }}>
            <div className="sql-bar">
              <IconButton icon={PanelLeft} label="Tables and history" onClick={() => setToggled(!isToggled)} />
              <Button
                variant="primary"
                icon={Play}
                disabled={isBusy}
                title={`Run the selection or the statement (${MOD}+Enter)`}
                onClick={() => go("run")}
              >
                Run
              </Button>
              {isBusy ? (
                <Button variant="danger" icon={Square} title={`${MOD}+.`} onClick={() => workspace.cancel()}>
                  Cancel
                </Button>
              ) : (
                <>
                  <Button variant="quiet" title={`${MOD}+Shift+Enter`} onClick={() => go("run", true)}>
                    Run all
                  </Button>
                  <Button
                    variant="quiet"
                    icon={ListTree}
                    title={`Show the plan (${MOD}+E)`}
                    onClick={() => go("explain")}
                  >
                    Explain
                  </Button>
                  <Button
                    variant="quiet"
                    icon={Timer}
                    title="Run it, time each step, and roll it back"
                    onClick={() => go("analyze")}
                  >
                    Analyze
                  </Button>
                </>
              )}
            </div>
            <Editor
              key={tab.id}
              ref={editor}
              initial={tab.sql}
              names={names}
              run={run}
              onChange={(sql) =>
                drafts.set({
                  current: tab.id,
                  tabs: drafts.get().tabs.map((old) => (old.id === tab.id ? { ...old, sql } : old)),
                })
              }
            />
          </div>
          <Splitter share={share} onChange={editorShare.set} />
          <Outcomes workspace={workspace} relations={names.relations} />
        </div>
      </div>
    </Page>
  );
}
