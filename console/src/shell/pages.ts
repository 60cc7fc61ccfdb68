/** The pages, in the order of the navigation. Each is loaded when it is first shown. */

import { FileUp, Gauge, Library, ShieldCheck, SquareTerminal, Workflow, type LucideIcon } from "lucide-react";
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
  {
    name: "catalog",
    title: "Catalog",
    icon: Library,
    key: "c",
    component: lazy(() => import("../pages/catalog/Catalog")),
  },
  { name: "flows", title: "Flows", icon: Workflow, key: "f", component: lazy(() => import("../pages/flows/Flows")) },
  {
    name: "quality",
    title: "Quality",
    icon: ShieldCheck,
    key: "q",
    component: lazy(() => import("../pages/quality/Quality")),
  },
  { name: "import", title: "Import", icon: FileUp, key: "i", component: lazy(() => import("../pages/import/Import")) },
];
