/** The dashboard's pinned queries. They are kept in the browser, for each role and database, and no link can add one. */

import { sessionStore, useSession } from "../api/session";
import { useStore } from "../values/store";
import { readDisplay, type Display } from "./display";

export interface Pin {
  id: number;
  title: string;
  sql: string;
  display: Display;
  isWide?: boolean;
}

export function usePins() {
  const store = sessionStore(useSession(), "pins", readPins);
  const pins = useStore(store);
  return {
    pins,
    add: (pin: Omit<Pin, "id">) => store.set([...pins, { ...pin, id: Math.max(0, ...pins.map(({ id }) => id)) + 1 }]),
    change: (pin: Pin) => store.set(pins.map((old) => (old.id === pin.id ? pin : old))),
    remove: (pin: Pin) => store.set(pins.filter(({ id }) => id !== pin.id)),
    move: (pin: Pin, to: number) => store.set(pins.filter(({ id }) => id !== pin.id).toSpliced(to, 0, pin)),
  };
}

function readPins(found: unknown): Pin[] {
  return (Array.isArray(found) ? (found as unknown[]) : []).flatMap((entry) => {
    const { id, title, sql, display, isWide } = Object(entry) as Record<string, unknown>;
    const isSound = typeof id === "number" && typeof title === "string" && typeof sql === "string";
    return isSound ? [{ id, title, sql, display: readDisplay(display), isWide: isWide === true }] : [];
  });
}
