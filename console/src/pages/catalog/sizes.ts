/** The counters of what holds rows. */

import { useQuery, type Loaded } from "../../api/polling";
import { CATALOG_EVERY, type Named } from "../../objects/objects";

export interface Size {
  schema: string;
  name: string;
  rows: number | null;
  memory_bytes: number | null;
  index_bytes: number | null;
  disk_bytes: number | null;
}

const SIZES = `
  SELECT schema, name, rows, memory_bytes, index_bytes, disk_bytes FROM sys.tables
  UNION ALL SELECT schema, name, rows, memory_bytes, index_bytes, disk_bytes FROM sys.streams
  UNION ALL SELECT schema, name, rows, memory_bytes, NULL, NULL FROM sys.live_views
  UNION ALL SELECT schema, name, rows, NULL, memory_bytes, NULL FROM sys.matchers`;

export function useSizes(): Loaded<Size[]> {
  return useQuery(SIZES, [], CATALOG_EVERY);
}

export function sizeOf(sizes: Size[] | undefined, { schema, name }: Named): Size | undefined {
  return sizes?.find((size) => size.schema === schema && size.name === name);
}
