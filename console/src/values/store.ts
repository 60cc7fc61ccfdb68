/** State that outlives a component: for the page's life, or in the browser's storage. */

import { useSyncExternalStore } from "react";

export interface Store<T> {
  get: () => T;
  set: (value: T) => void;
  subscribe: (listener: () => void) => () => void;
}

export function createStore<T>(initial: T): Store<T> {
  let current = initial;
  const listeners = new Set<() => void>();
  return {
    get: () => current,
    set(value) {
      current = value;
      listeners.forEach((listener) => listener());
    },
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
}

export function useStore<T>(store: Store<T>): T {
  return useSyncExternalStore(store.subscribe, store.get);
}

const saved = new Map<string, unknown>();

/** The store under `name` in local storage. `read` makes a sound value of whatever is there, which may be nothing. */
export function savedStore<T>(name: string, read: (found: unknown) => T): Store<T> {
  const key = `weir.v1.${name}`;
  if (saved.has(key)) return saved.get(key) as Store<T>;
  const inner = createStore(read(load(key)));
  addEventListener("storage", (event) => {
    if (event.key === key) inner.set(read(load(key)));
  });
  const store = {
    ...inner,
    set(value: T) {
      inner.set(value);
      try {
        localStorage.setItem(key, JSON.stringify(value));
      } catch {
        // Storage is full or forbidden, so the value lasts only as long as the page.
      }
    },
  };
  saved.set(key, store);
  return store;
}

function load(key: string): unknown {
  try {
    return JSON.parse(localStorage.getItem(key) ?? "null");
  } catch {
    return null;
  }
}
