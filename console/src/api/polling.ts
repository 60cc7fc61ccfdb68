/** Hooks that read from the server, once or again and again. A hidden tab asks nothing. */

import { useCallback, useEffect, useRef, useState } from "react";
import type { Result } from "../values/result";
import { asError, type ServerError } from "./request";
import { query, queryText, type Parameter } from "./sql";

export interface Loaded<T> {
  /** The last answer. It stays through a failed refresh, but not through a change of question. */
  data: T | undefined;
  error: ServerError | undefined;
  refresh: () => void;
}

/** Runs `load` whenever `key` changes, and `every` milliseconds after each answer. A null key loads nothing. */
export function usePolled<T>(key: string | null, load: (signal: AbortSignal) => Promise<T>, every?: number): Loaded<T> {
  const [state, setState] = useState<{ key: string; data?: T; error?: ServerError }>();
  const [round, setRound] = useState(0);
  const latest = useRef(load);
  useEffect(() => {
    latest.current = load;
  });
  useEffect(() => {
    if (key === null) return;
    return untilStopped(async (signal) => {
      for (;;) {
        try {
          const data = await latest.current(signal);
          signal.throwIfAborted();
          setState({ key, data });
        } catch (thrown) {
          signal.throwIfAborted();
          setState((old) => ({ key, data: old?.key === key ? old.data : undefined, error: asError(thrown) }));
        }
        if (every === undefined) return;
        await pause(every, signal);
      }
    });
  }, [key, every, round]);
  const refresh = useCallback(() => setRound((old) => old + 1), []);
  const current = state?.key === key ? state : undefined;
  return { data: current?.data, error: current?.error, refresh };
}

/** The rows of `query`. */
export function useQuery<T>(sql: string | null, params: readonly Parameter[] = [], every?: number): Loaded<T[]> {
  return usePolled(sql && JSON.stringify([sql, params]), (signal) => query<T>(sql ?? "", params, signal), every);
}

/** The result of `queryText`, for a `Grid`. */
export function useResult(sql: string | null, params: readonly Parameter[] = [], every?: number): Loaded<Result> {
  return usePolled(sql && JSON.stringify([sql, params]), (signal) => queryText(sql ?? "", { params, signal }), every);
}

/** Starts work for an effect, and returns the clean-up that aborts it. */
export function untilStopped(work: (signal: AbortSignal) => Promise<void>): () => void {
  const controller = new AbortController();
  work(controller.signal).catch((thrown: unknown) => {
    if (!controller.signal.aborted) reportError(thrown);
  });
  return () => controller.abort();
}

/** Waits so long, and then until the tab is visible. Throws if it was aborted. */
export async function pause(milliseconds: number, signal: AbortSignal): Promise<void> {
  await new Promise((resume) => setTimeout(resume, milliseconds));
  while (document.hidden && !signal.aborted) {
    await new Promise((resume) => document.addEventListener("visibilitychange", resume, { once: true, signal }));
  }
  signal.throwIfAborted();
}
