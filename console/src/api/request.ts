/** Requests to the server, and their errors. */

export interface ErrorFields {
  code: string;
  message: string;
  detail?: string | null;
  hint?: string | null;
  context?: string | null;
  /** In code points, from 1. */
  position?: number | null;
}

export class ServerError extends Error {
  constructor(
    readonly fields: ErrorFields,
    readonly status = 0,
  ) {
    super(fields.message);
  }

  get code(): string {
    return this.fields.code;
  }
}

export const UNREACHABLE = "08006";

/** Tells the session that the server no longer knows it. */
export const refusals = new EventTarget();

/** Gives a successful response, and throws a `ServerError` for any other. */
export async function request(path: string, init: RequestInit = {}): Promise<Response> {
  const response = await fetch(path, init).catch((cause: unknown) => {
    throw init.signal?.aborted ? cause : brokenLink();
  });
  if (response.ok) return response;
  if (response.status === 401) refusals.dispatchEvent(new Event("login"));
  const body = (await response.json().catch(() => null)) as Partial<ErrorFields> | null;
  const fallback = { code: UNREACHABLE, message: `the server answered with status ${response.status}` };
  throw new ServerError({ ...fallback, ...body }, response.status);
}

export function postJson(path: string, body: unknown, signal?: AbortSignal, accept = "application/json") {
  const headers = { "Content-Type": "application/json", Accept: accept };
  return request(path, { method: "POST", headers, body: JSON.stringify(body), signal });
}

/** A response's text as it comes, in pieces that each end with a whole line. */
export async function* wholeLines(response: Response, signal?: AbortSignal): AsyncGenerator<string> {
  const reader = response.body?.getReader();
  if (!reader) return;
  const decoder = new TextDecoder();
  let rest = "";
  try {
    for (;;) {
      const { done, value } = await reader.read().catch((cause: unknown) => {
        throw signal?.aborted ? cause : brokenLink();
      });
      if (done) return;
      const text = decoder.decode(value, { stream: true });
      const end = text.lastIndexOf("\n") + 1;
      if (end > 0) yield rest + text.slice(0, end);
      rest = end > 0 ? text.slice(end) : rest + text;
    }
  } finally {
    reader.cancel().catch(() => undefined);
  }
}

export function brokenLink(): ServerError {
  return new ServerError({ code: UNREACHABLE, message: "the server cannot be reached" });
}

export function asError(thrown: unknown): ServerError {
  if (thrown instanceof ServerError) return thrown;
  return new ServerError({ code: "", message: thrown instanceof Error ? thrown.message : String(thrown) });
}
