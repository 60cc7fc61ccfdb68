/** The pages, in the order of the navigation. Each is loaded when it is first shown. */

import { Gauge, SquareTerminal, type LucideIcon } from "lucide-react";
import { lazy, type ComponentType } from "react";

export interface PageEntry {
  /** The first part of its route. */
  name: string;
  title: string;
  icon: LucideIcon;
  /** Pressed after `g`, it goes to the page. */
  key: string;
  /** `path` is the rest of the route. */
  component: ComponentType<{ path: string[] }>;
}

export const PAGES: PageEntry[] = [
  {
    name: "overview",
    title: "Overview",
    icon: Gauge,
    key: "o",
    component: lazy(() => import("../pages/overview/Overview")),
  },
  { name: "sql", title: "SQL", icon: SquareTerminal, key: "s", component: lazy(() => import("../pages/sql/Sql")) },
];
