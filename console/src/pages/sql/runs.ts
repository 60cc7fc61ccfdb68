/** The run of each of the editor's tabs. It goes on, and its result stays, while another page is shown. */

import { asError, ServerError } from "../../api/request";
import { runScript, type Outcome } from "../../api/sql";
import type { Display } from "../../results/display";
import { count } from "../../values/format";
import { offsetOf } from "../../values/statements";
import { createStore, type Store } from "../../values/store";

export type Mode = "run" | "explain" | "analyze";

export interface Run {
  id: number;
  mode: Mode;
  /** The user's text, and where it started in the editor. */
  sql: string;
  from: number;
  started: number;
  /** Set once it has ended. */
  elapsed?: number;
  outcomes: readonly Outcome[];
  error?: ServerError;
  /** Where in `sql` the error is. */
  errorAt?: number;
  isCancelled?: boolean;
}

export interface Workspace {
  run: Store<Run | undefined>;
  display: Store<Display>;
  /** The columns that the chart was chosen for. */
  columns?: string;
  cancel: () => void;
}

/** What a page can hold. A run that gives more is cancelled. */
const MOST_ROWS = 5_000_000;
const MOST_CHARACTERS = 512 * 2 ** 20;
/** Between two drawings of a result that is still coming, in milliseconds. */
const DRAW_INTERVAL = 150;

const WRAPPERS: Record<Mode, [before: string, after: string]> = {
  run: ["", ""],
  explain: ["EXPLAIN ", ""],
  // ANALYZE really runs the statement, so what it writes is taken back.
  analyze: ["BEGIN; EXPLAIN ANALYZE ", "\n; ROLLBACK"],
};

const workspaces = new Map<number, Workspace>();
let lastId = 0;

export function workspaceOf(tab: number): Workspace {
  const found: Workspace = workspaces.get(tab) ?? {
    run: createStore<Run | undefined>(undefined),
    display: createStore<Display>({ view: "grid" }),
    cancel: () => undefined,
  };
  workspaces.set(tab, found);
  return found;
}

export function forget(tab: number): void {
  workspaces.get(tab)?.cancel();
  workspaces.delete(tab);
}

export function isRunning(run: Run | undefined): boolean {
  return run !== undefined && run.elapsed === undefined;
}

export async function start(workspace: Workspace, mode: Mode, sql: string, from: number): Promise<Run> {
  const controller = new AbortController();
  workspace.cancel = () => controller.abort();
  const [before, after] = WRAPPERS[mode];
  let run: Run = { id: ++lastId, mode, sql, from, started: Date.now(), outcomes: [] };
  workspace.run.set(run);
  let drawing: ReturnType<typeof setTimeout> | undefined;
  function draw() {
    clearTimeout(drawing);
    drawing = undefined;
    const outcomes = run.outcomes.filter(({ columns }) => mode === "run" || columns.length > 0);
    const columns = JSON.stringify(outcomes.findLast((outcome) => outcome.columns.length > 0)?.columns) as
      string | undefined;
    if (mode === "run" && columns && columns !== workspace.columns) {
      workspace.columns = columns;
      workspace.display.set({ view: workspace.display.get().view });
    }
    workspace.run.set({ ...run, outcomes: outcomes.map((outcome) => ({ ...outcome })) });
  }
  function onProgress(outcomes: readonly Outcome[]) {
    run = { ...run, outcomes };
    drawing ??= setTimeout(draw, DRAW_INTERVAL);
    const total = (measure: "length" | "characters") => outcomes.reduce((sum, { rows }) => sum + rows[measure], 0);
    if (total("length") > MOST_ROWS || total("characters") > MOST_CHARACTERS) {
      const message = `the console holds at most ${count(MOST_ROWS)} rows or 512 MiB, so it cancelled the statement`;
      throw new ServerError({ code: "54000", message, hint: "Add a LIMIT, or write the result to a file with COPY." });
    }
  }
  try {
    await runScript(before + sql + after, { signal: controller.signal, onProgress });
  } catch (thrown) {
    const error = asError(thrown);
    const { position } = error.fields;
    const errorAt = position
      ? Math.max(0, Math.min(sql.length, offsetOf(before + sql, position) - before.length))
      : undefined;
    run = controller.signal.aborted ? { ...run, isCancelled: true } : { ...run, error, errorAt };
  }
  run = { ...run, elapsed: Date.now() - run.started };
  draw();
  return run;
}
