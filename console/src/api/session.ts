/** Who is logged in. The proof is a cookie that scripts cannot read. */

import { createStore, savedStore, useStore, type Store } from "../values/store";
import { asError, postJson, refusals, request, ServerError } from "./request";

export interface Session {
  role: string;
  database: string;
}

export type Login = { state: "unknown" } | { state: "out"; error?: ServerError } | { state: "in"; session: Session };

export const login = createStore<Login>({ state: "unknown" });

refusals.addEventListener("login", () => {
  if (login.get().state !== "in") return;
  login.set({ state: "out", error: new ServerError({ code: "", message: "Your session has ended. Log in again." }) });
});

/** Finds the browser's session, or starts one from the ticket in `weir demo`'s link. */
export async function startSession(): Promise<void> {
  const ticket = /^#ticket=(.+)$/.exec(location.hash)?.[1];
  let refusal: ServerError | undefined;
  if (ticket) {
    location.replace("#/overview");
    try {
      await enter(postJson("/v1/session", { ticket }));
      return;
    } catch (thrown) {
      // A link that is opened twice is spent, but its first use may have left a session.
      refusal = asError(thrown);
    }
  }
  try {
    await enter(request("/v1/session"));
  } catch (thrown) {
    const error = asError(thrown);
    login.set({ state: "out", error: refusal ?? (error.status === 401 ? undefined : error) });
  }
}

addEventListener("hashchange", () => {
  if (location.hash.startsWith("#ticket=")) void startSession();
});

export function logIn(role: string, password: string, database: string): Promise<void> {
  return enter(postJson("/v1/session", { role, password, database }));
}

export async function logOut(): Promise<void> {
  await request("/v1/session", { method: "DELETE" });
  location.reload();
}

/** For pages, which show only while someone is logged in. */
export function useSession(): Session {
  const current = useStore(login);
  return current.state === "in" ? current.session : { role: "", database: "" };
}

/** What the browser keeps under `name` for this role and database. */
export function sessionStore<T>({ role, database }: Session, name: string, read: (found: unknown) => T): Store<T> {
  return savedStore(`${name}.${JSON.stringify([database, role])}`, read);
}

let earlier: string | undefined;

async function enter(response: Promise<Response>): Promise<void> {
  const session = (await (await response).json()) as Session;
  const who = JSON.stringify([session.role, session.database]);
  // Nothing that one role has read may stay in memory for the next.
  if (earlier !== undefined && earlier !== who) return location.reload();
  earlier = who;
  login.set({ state: "in", session });
}
