/** Light or dark: the system's choice, until the user makes one. */

import { createStore, savedStore, useStore } from "../values/store";

export type Theme = "light" | "dark";

const chosen = savedStore<Theme | null>("theme", (found) => (found === "light" || found === "dark" ? found : null));
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const theme = createStore<Theme>("light");

function ofSystem(): Theme {
  return prefersDark.matches ? "dark" : "light";
}

function apply(): void {
  const next = chosen.get() ?? ofSystem();
  document.documentElement.dataset.theme = next;
  theme.set(next);
}

apply();
chosen.subscribe(apply);
prefersDark.addEventListener("change", apply);

export function useTheme(): Theme {
  return useStore(theme);
}

/** Going back to the system's theme follows the system again. */
export function toggleTheme(): void {
  const next = theme.get() === "dark" ? "light" : "dark";
  chosen.set(next === ofSystem() ? null : next);
}

/** A token's present value, for canvases: `token("--accent")`. */
export function token(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(name).trim();
}
