/** One doubtful pair at a time. The pair in view stays until it is answered, so a key never decides one that was not seen. */

import { CircleCheck, Equal, EqualNot, SkipForward, Undo2 } from "lucide-react";
import { useRef, useState, type ReactNode } from "react";
import { usePolled, useQuery } from "../../api/polling";
import { Badge, Button } from "../../components/controls";
import { Panel } from "../../components/layout";
import { Await, Empty } from "../../components/states";
import { attempt } from "../../components/Toasts";
import { useKeys } from "../../objects/keys";
import type { DatabaseObject } from "../../objects/objects";
import { count, percent, plural } from "../../values/format";
import { Decisions, DECISIONS, type Decision } from "./Decisions";
import { compare, decide, idOf, loadInput, loadPairs, type Keys, type Pair } from "./pairs";
import { SideBySide } from "./SideBySide";

interface Answer {
  pair: Pair;
  verdict: "MATCH" | "SEPARATE" | null;
}

/** How many pairs are read ahead. */
const AHEAD = 100;

export function Queue({ matcher, children }: { matcher: DatabaseObject; children: ReactNode }) {
  const [answers, setAnswers] = useState<readonly Answer[]>([]);
  const [held, setHeld] = useState<Pair | null>(null);
  const isBusy = useRef(false);
  const skipped = answers.filter(({ verdict }) => verdict === null).length;
  const input = usePolled("input", (signal) => loadInput(matcher, signal));
  const pairs = usePolled("pairs", async (signal) => {
    const found = await loadPairs(matcher, AHEAD + skipped, signal);
    return { found, hasMore: found.length === AHEAD + skipped };
  });
  const decisions = useQuery<Decision>(DECISIONS, [matcher.schema, matcher.name]);

  const answered = new Set(answers.map(({ pair }) => idOf(pair)));
  const waiting = (pairs.data?.found ?? []).filter((it) => !answered.has(idOf(it)));
  const pair = held ?? waiting[0];
  if (pair && !held) setHeld(pair);
  const rows = usePolled(input.data && pair ? idOf(pair) : null, async (signal) =>
    input.data && pair ? compare(input.data, pair, signal) : null,
  );

  /** One statement at a time. `then` runs if it worked. */
  async function send(keys: Keys, verdict: Answer["verdict"] | "FORGET", then: () => void) {
    if (isBusy.current) return;
    isBusy.current = true;
    if (verdict === null || (await attempt(decide(matcher, verdict, keys)))) then();
    isBusy.current = false;
    pairs.refresh();
    if (verdict) decisions.refresh();
  }
  function answer(verdict: Answer["verdict"]) {
    if (!pair || (verdict && !rows.data)) return;
    void send(pair, verdict, () => {
      setAnswers((old) => [...old, { pair, verdict }]);
      setHeld(null);
    });
  }
  function takeBack(keys: Keys, verdict: "FORGET" | null, again?: Pair) {
    void send(keys, verdict, () => {
      setAnswers((old) => old.filter((it) => idOf(it.pair) !== idOf(keys)));
      if (again) setHeld(again);
    });
  }
  function undo() {
    const last = answers.at(-1);
    if (last) takeBack(last.pair, last.verdict && "FORGET", last.pair);
  }
  useKeys({ y: () => answer("MATCH"), n: () => answer("SEPARATE"), k: () => answer(null), u: undo });

  const left = waiting.length + (pair && !waiting.some((it) => idOf(it) === idOf(pair)) ? 1 : 0);
  return (
    <>
      <div className="object-bar">
        {children}
        {pairs.data && (
          <span className="muted" role="status">
            {`${count(left)}${pairs.data.hasMore ? " or more" : ""} to decide`}
            {skipped > 0 && `, ${count(skipped)} skipped`}
          </span>
        )}
        <div className="page-actions">
          <Button icon={Undo2} disabled={answers.length === 0} aria-keyshortcuts="u" onClick={undo}>
            Undo <Key>U</Key>
          </Button>
        </div>
      </div>
      <div className="quality-queue">
        <Panel
          title="Are these the same?"
          actions={
            pair && (
              <>
                <Badge tone="accent">{percent(pair.score)} likely</Badge>
                <Badge>{pair.together ? "together now" : "apart now"}</Badge>
              </>
            )
          }
          flush
        >
          <Await loaded={{ ...pairs, error: pairs.error ?? input.error }}>
            {() =>
              pair ? (
                <>
                  <div className="quality-answers row">
                    <Button icon={Equal} disabled={!rows.data} aria-keyshortcuts="y" onClick={() => answer("MATCH")}>
                      Same <Key>Y</Key>
                    </Button>
                    <Button
                      icon={EqualNot}
                      disabled={!rows.data}
                      aria-keyshortcuts="n"
                      onClick={() => answer("SEPARATE")}
                    >
                      Different <Key>N</Key>
                    </Button>
                    <Button icon={SkipForward} variant="quiet" aria-keyshortcuts="k" onClick={() => answer(null)}>
                      Skip <Key>K</Key>
                    </Button>
                  </div>
                  {input.data && (
                    <Await loaded={rows}>
                      {(found) =>
                        found ? (
                          <SideBySide pair={pair} rows={found} />
                        ) : (
                          <Empty title="One of these rows has been deleted" />
                        )
                      }
                    </Await>
                  )}
                </>
              ) : (
                <Empty icon={CircleCheck} title="No pair is left to decide">
                  <Button
                    onClick={() => {
                      setAnswers(answers.filter(({ verdict }) => verdict));
                      pairs.refresh();
                    }}
                  >
                    {skipped > 0 ? `Go back to ${plural(skipped, "skipped pair")}` : "Look again"}
                  </Button>
                </Empty>
              )
            }
          </Await>
        </Panel>
        <Decisions loaded={decisions} onForget={(keys) => takeBack(keys, "FORGET")} />
      </div>
    </>
  );
}

function Key({ children }: { children: string }) {
  return (
    <kbd className="wide-only" aria-hidden>
      {children}
    </kbd>
  );
}
