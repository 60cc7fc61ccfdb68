/**
 * Keeping an answer up to date as a live view changes.
 *
 * A subscription serves only as the signal to ask again, so the answer keeps its query's filters, order and joins. While
 * the answer keeps changing it is simply polled: that costs the server less than a subscriber to a busy view does.
 */

import { pause } from "./polling";
import { spellName } from "./quote";
import { request, wholeLines } from "./request";

export interface RelationName {
  schema: string;
  name: string;
}

/** The least time between two runs, in milliseconds. */
const BUSY_INTERVAL = 500;
/** For a relation that cannot be subscribed to. */
const POLL_INTERVAL = 1000;
/** A query may also read tables, whose changes send no signal. */
const LONGEST_WAIT = 10_000;
/** A browser opens six connections to a server, and each subscription holds one. */
const MOST_SUBSCRIPTIONS = 3;

let subscriptions = 0;

/** Runs `refresh`, which says whether the answer has changed, now and whenever it may have. It ends only by throwing. */
export async function follow(views: readonly RelationName[], refresh: () => Promise<boolean>, signal: AbortSignal) {
  const refused = new Set<RelationName>();
  for (let isBusy = true; ;) {
    const round = new AbortController();
    const end = () => round.abort();
    signal.addEventListener("abort", end, { signal: round.signal });
    document.addEventListener("visibilitychange", end, { signal: round.signal });
    const subscribes = !isBusy && refused.size === 0 && subscriptions + views.length <= MOST_SUBSCRIPTIONS;
    const held = subscribes ? views.length : 0;
    subscriptions += held;
    try {
      // Subscribing comes first, so that no change falls between the answer and the wait.
      const feeds = await Promise.all(
        views.slice(0, held).map((view) =>
          subscribe(view, round.signal).catch(() => {
            if (!round.signal.aborted) refused.add(view);
          }),
        ),
      );
      const started = performance.now();
      isBusy = await refresh();
      // A slow query leaves the server four fifths of the time.
      const rest = pause(Math.max(BUSY_INTERVAL, 4 * (performance.now() - started)), signal);
      const longest = subscribes || views.length === 0 ? LONGEST_WAIT : POLL_INTERVAL;
      const isDue = isBusy && views.length > 0;
      const changes = feeds.map((feed) => feed && firstChange(feed, round.signal));
      await Promise.all([rest, isDue || Promise.race([...changes, sleep(longest, round.signal)]).then(end)]);
      await pause(0, signal);
    } finally {
      end();
      subscriptions -= held;
    }
  }
}

function subscribe({ schema, name }: RelationName, signal: AbortSignal): Promise<Response> {
  return request(`/v1/subscribe/${encodeURIComponent(spellName(schema, name))}?snapshot=false&text=true`, { signal });
}

/** Also ends when the subscription does, for whatever reason: the next run will tell what is wrong. */
async function firstChange(feed: Response, signal: AbortSignal): Promise<void> {
  try {
    for await (const lines of wholeLines(feed, signal)) {
      if (/^data: ?\{"diff"/m.test(lines)) return;
    }
  } catch {
    return;
  }
}

function sleep(milliseconds: number, signal: AbortSignal): Promise<unknown> {
  return new Promise((resume) => {
    setTimeout(resume, signal.aborted ? 0 : milliseconds);
    signal.addEventListener("abort", resume);
  });
}
