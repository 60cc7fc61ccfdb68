/** Routes live in the address's fragment: `#/page/part/part`. */

import { useMemo } from "react";
import { createStore, useStore } from "../values/store";

const fragment = createStore(location.hash);
addEventListener("hashchange", () => fragment.set(location.hash));

/** `href("catalog", "public", "orders")`. The parts may be any text. */
export function href(...parts: string[]): string {
  return `#/${parts.map(encodeURIComponent).join("/")}`;
}

export function navigate(...parts: string[]): void {
  location.hash = href(...parts);
}

/** The page's name, and then its own parts. Anyone can write a link, so a route must never run SQL or act. */
export function useRoute(): string[] {
  const hash = useStore(fragment);
  return useMemo(() => (hash.startsWith("#/") ? hash.slice(2).split("/").filter(Boolean).map(decode) : []), [hash]);
}

function decode(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

/** A statement on its way from another page to the editor. */
export const handedOver = createStore<{ sql: string; run: boolean } | null>(null);

/** Opens a statement in a new tab of the SQL page. */
export function openInEditor(sql: string, run = false): void {
  handedOver.set({ sql, run });
  navigate("sql");
}
