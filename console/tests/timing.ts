import type { Page } from "@playwright/test";

/** A span of Chromium's trace, in microseconds. `tdur` is the time on a core, which a busy machine stretches less. */
interface Span {
  name: string;
  tid: number;
  dur?: number;
  tdur?: number;
}

/** With `MEASURE` set, prints how long the page's tasks took until the function that it returns is called. */
export async function timeTasks(page: Page, what: string): Promise<() => Promise<void>> {
  const browser = page.context().browser();
  if (!process.env.MEASURE || !browser) return () => Promise.resolve();
  await browser.startTracing(page, { categories: ["devtools.timeline", "disabled-by-default-devtools.timeline"] });
  return async () => {
    const { traceEvents } = JSON.parse((await browser.stopTracing()).toString()) as { traceEvents: Span[] };
    const thread = traceEvents.find(({ name }) => name === "FunctionCall")?.tid;
    const tasks = traceEvents.filter(({ name, tid }) => name === "RunTask" && tid === thread);
    const [onCore, byClock] = [tasks.map(({ tdur = 0 }) => tdur / 1000), tasks.map(({ dur = 0 }) => dur / 1000)];
    const [longest, sum] = [
      (times: number[]) => times.reduce((a, b) => Math.max(a, b)),
      onCore.reduce((a, b) => a + b),
    ];
    console.log(
      `${what}: ${sum.toFixed(0)} ms on a core; longest task ${longest(onCore).toFixed(0)} ms on a core, ${longest(byClock).toFixed(0)} ms by the clock`,
    );
  };
}
