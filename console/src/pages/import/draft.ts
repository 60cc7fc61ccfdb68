/** The import that is being prepared or loaded. It outlives the page, so one may look at another meanwhile. */

import { quoteName } from "../../api/quote";
import { asError, type ServerError } from "../../api/request";
import { createStore } from "../../values/store";
import { load, type Options, type Report } from "./upload";

export interface Draft {
  file: File;
  schema: string;
  name: string;
  /** Only those that differ from what the server would find or do by itself. */
  options: Options;
  /** By the name of the column. */
  types: ReadonlyMap<string, string>;
  stage: Stage;
}

export type Stage =
  | { is: "open"; error?: ServerError }
  | { is: "loading"; sent: number; cancel: () => void }
  | { is: "loaded"; report: Report };

export const draft = createStore<Draft | null>(null);

/** The options that decide which columns there are, or their names. */
const SHAPING = ["format", "encoding", "delimiter", "quote", "header", "skip", "sheet", "record", "widths"];
/** Those that hold for any format. */
const OF_THE_LOAD = ["mode", "on_error", "max_rejects", "extra_columns", "round"];

export function begin(file: File, schema: string): void {
  draft.set({ file, schema, name: tableNameFor(file), options: {}, types: new Map(), stage: { is: "open" } });
}

export function change(changes: Partial<Draft>): void {
  const old = draft.get();
  if (old) draft.set({ ...old, stage: { is: "open" }, ...changes });
}

/** No value leaves it to the server. What made sense only for the old value goes with that. */
export function setOption({ options, types }: Draft, name: string, value: string | undefined): void {
  const kept = Object.entries(options).filter(([other]) =>
    name === "format" ? OF_THE_LOAD.includes(other) : name !== "on_error" || other !== "max_rejects",
  );
  change({
    options: { ...Object.fromEntries(kept), [name]: value },
    types: SHAPING.includes(name) ? new Map() : types,
  });
}

export function requestOf({ file, schema, name, options, types }: Draft) {
  const listed = [...types].map(([column, type]) => `${quoteName(column)} ${type}`).join(", ");
  return { file, table: quoteName(schema, name), options: { ...options, types: listed || undefined } };
}

export async function startLoading(current: Draft): Promise<void> {
  const controller = new AbortController();
  const onProgress = (sent: number) => change({ stage: { is: "loading", sent, cancel: () => controller.abort() } });
  const warn = (event: Event) => event.preventDefault();
  addEventListener("beforeunload", warn);
  onProgress(0);
  try {
    change({
      stage: { is: "loaded", report: await load({ ...requestOf(current), signal: controller.signal, onProgress }) },
    });
  } catch (thrown) {
    change({ stage: { is: "open", error: asError(thrown) } });
  }
  removeEventListener("beforeunload", warn);
}

/** `Orders 2026.csv.gz` gives `orders_2026`. */
function tableNameFor(file: File): string {
  const stem = file.name.replace(/\.(gz|zst|zip)$/i, "").replace(/\.\w{1,8}$/, "");
  const words = stem.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ["imported"];
  return words
    .join("_")
    .replace(/^(?=\d)/, "t_")
    .slice(0, 63);
}
