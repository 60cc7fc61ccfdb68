/** Short-lived word of how an action went. */

import { Check } from "lucide-react";
import { asError, type ServerError } from "../api/request";
import { createStore, useStore } from "../values/store";
import { ErrorNote } from "./states";

const shown = createStore<{ id: number; content: string | ServerError }[]>([]);
let lastId = 0;

export function toast(content: string | ServerError): void {
  const id = ++lastId;
  shown.set([...shown.get().slice(-2), { id, content }]);
  setTimeout(
    () => shown.set(shown.get().filter((other) => other.id !== id)),
    typeof content === "string" ? 3000 : 9000,
  );
}

/** Awaits an action, shows `success` or its error, and says whether it worked. */
export async function attempt(action: Promise<unknown>, success?: string): Promise<boolean> {
  try {
    await action;
    if (success) toast(success);
    return true;
  } catch (thrown) {
    toast(asError(thrown));
    return false;
  }
}

export function Toasts() {
  return (
    <div className="toasts" aria-live="polite">
      {useStore(shown).map(({ id, content }) =>
        typeof content === "string" ? (
          <div key={id} className="toast row">
            <Check size={15} />
            {content}
          </div>
        ) : (
          <ErrorNote key={id} error={content} />
        ),
      )}
    </div>
  );
}
