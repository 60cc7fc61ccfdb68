/** What the SQL page keeps in the browser: the text of its tabs, and the history. Neither keeps credentials. */

import { sessionStore, type Session } from "../../api/session";
import { withoutSecrets } from "../../values/statements";
import { createStore, type Store } from "../../values/store";
import type { Run } from "./runs";

export interface Drafts {
  current: number;
  tabs: { id: number; sql: string }[];
}

export interface Past {
  sql: string;
  time: number;
  elapsed: number;
  hasFailed: boolean;
}

const MOST_PAST = 200;
/** Browsers give a site some five million characters in all. */
const MOST_KEPT = { draft: 200_000, past: 10_000 };

let drafts: Store<Drafts> | undefined;

/** Read once, so that two windows do not type into each other. The page reloads when the role changes. */
export function draftsOf(session: Session): Store<Drafts> {
  if (drafts) return drafts;
  const stored = sessionStore(session, "drafts", readDrafts);
  const working = (drafts = createStore(stored.get()));
  let timer: ReturnType<typeof setTimeout> | undefined;
  function save() {
    if (timer === undefined) return;
    clearTimeout(timer);
    timer = undefined;
    const { current, tabs } = working.get();
    stored.set({
      current,
      tabs: tabs.map(({ id, sql }) => ({ id, sql: sql.length > MOST_KEPT.draft ? "" : withoutSecrets(sql) })),
    });
  }
  working.subscribe(() => (timer ??= setTimeout(save, 1000)));
  addEventListener("pagehide", save);
  return working;
}

export function historyOf(session: Session): Store<Past[]> {
  return sessionStore(session, "history", (found) =>
    entries(found).flatMap(({ sql, time, elapsed, hasFailed }) =>
      typeof sql === "string"
        ? [{ sql, time: Number(time), elapsed: Number(elapsed), hasFailed: hasFailed === true }]
        : [],
    ),
  );
}

export function remember(history: Store<Past[]>, run: Run): void {
  if (run.sql.length > MOST_KEPT.past) return;
  const past = {
    sql: withoutSecrets(run.sql),
    time: run.started,
    elapsed: run.elapsed ?? 0,
    hasFailed: run.error !== undefined,
  };
  history.set([past, ...history.get().filter(({ sql }) => sql !== past.sql)].slice(0, MOST_PAST));
}

function readDrafts(found: unknown): Drafts {
  const { current, tabs } = Object(found) as Record<string, unknown>;
  const sound = entries(tabs).flatMap(({ id, sql }) =>
    typeof id === "number" && typeof sql === "string" ? [{ id, sql }] : [],
  );
  return { current: Number(current), tabs: sound.length > 0 ? sound : [{ id: 1, sql: "" }] };
}

function entries(found: unknown): Record<string, unknown>[] {
  return Array.isArray(found) ? found.map((entry) => Object(entry) as Record<string, unknown>) : [];
}
