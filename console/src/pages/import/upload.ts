/** Sends a file to `/v1/import`, to see how it reads or to load it. */

import { brokenLink, refusals, ServerError, type ErrorFields } from "../../api/request";

/** The options of `IMPORT`. */
export type Options = Partial<Record<string, string>>;

export interface Preview {
  table: { name: string; exists: boolean };
  files: FileFindings[];
  columns: { name: string; written: string | null; type: string; target: string | null }[];
  rows: (string | null)[][];
  rows_read: number;
  rows_bad: number;
  bad_rows: { place: string; code: string; message: string; raw: string | null }[];
  warnings: string[];
  /** Why a load with these options would fail. */
  error: ErrorFields | null;
}

export interface FileFindings {
  name: string;
  format: string;
  encoding: string | null;
  delimiter: string | null;
  header: boolean | null;
  sheets: string[] | null;
  sheet: string | null;
  findings: string[];
}

export interface Report {
  table: string;
  created: boolean;
  rows_read: number;
  rows_loaded: number;
  rows_rejected: number;
  report: string;
}

export interface Upload {
  file: File;
  /** As SQL. */
  table: string;
  options: Options;
  signal: AbortSignal;
  /** Called with the fraction that has been sent. */
  onProgress?: (fraction: number) => void;
}

export function preview(upload: Upload): Promise<Preview> {
  return send({ ...upload, options: { ...upload.options, preview: "100" } });
}

export function load(upload: Upload): Promise<Report> {
  return send(upload);
}

/** `fetch` does not tell how much of a body it has sent. */
function send<T>({ file, table, options, signal, onProgress }: Upload): Promise<T> {
  const pairs = Object.entries<string | undefined>({ ...options, name: file.name });
  const search = pairs.flatMap(([name, value]) =>
    value === undefined ? [] : [`${name}=${encodeURIComponent(value)}`],
  );
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", `/v1/import/${encodeURIComponent(table)}?${search.join("&")}`);
    request.setRequestHeader("Content-Type", "application/octet-stream");
    request.responseType = "json";
    request.upload.onprogress = ({ loaded, total }) => onProgress?.(loaded / total);
    request.onload = () => {
      if (request.status === 401) refusals.dispatchEvent(new Event("login"));
      if (request.status === 200 && request.response) resolve(request.response as T);
      else reject(request.response ? new ServerError(request.response as ErrorFields, request.status) : brokenLink());
    };
    request.onerror = () => {
      const hint = "If the file has changed since you chose it, choose it again.";
      reject(new ServerError({ code: "", message: "the file could not be sent", hint }));
    };
    request.onabort = () => {
      const detail = "Nothing was loaded, unless the load had just finished.";
      reject(new ServerError({ code: "57014", message: "the import was cancelled", detail }));
    };
    signal.addEventListener("abort", () => request.abort());
    request.send(file);
  });
}
