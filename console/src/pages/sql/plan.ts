/** Reads the text of EXPLAIN, whose indentation is its tree. */

export interface Step {
  title: string;
  /** Its lines of the form `Name: value`. */
  details: string[];
  engine?: string;
  estimate?: number;
  /** Over all its loops. */
  rows?: number;
  loops?: number;
  /** In milliseconds, over all its loops and with its inputs. */
  time?: number;
  inputs: Step[];
}

export interface Plan {
  roots: Step[];
  /** The lines about the whole, such as its times. */
  summary: string[];
}

export function readPlan(lines: readonly string[]): Plan {
  const top: Step = { title: "", details: [], inputs: [] };
  const open = [{ indent: -1, step: top }];
  const indentOf = (line = "") => line.length - line.trimStart().length;
  for (const [index, line] of lines.entries()) {
    const [indent, text] = [indentOf(line), line.trim()];
    while ((open.at(-1)?.indent ?? -1) >= indent) open.pop();
    const parent = open.at(-1)?.step ?? top;
    const isStep = text.startsWith("->") || index === 0 || indentOf(lines[index + 1]) > indent || !text.includes(": ");
    if (isStep) {
      const step = readStep(text.replace(/^->\s*/, ""));
      parent.inputs.push(step);
      open.push({ indent, step });
    } else if (text.startsWith("Engine: ")) parent.engine = text.slice("Engine: ".length);
    else parent.details.push(text);
  }
  return { roots: top.inputs, summary: top.details };
}

function readStep(text: string): Step {
  const figures = /(?: +\(rows=(\d+)\))?(?: +\(actual(?: time=([\d.]+))? rows=([\d.]+) loops=(\d+)([^)]*)\))?$/.exec(
    text,
  );
  const [estimate, time, rows, loops] = [1, 2, 3, 4].map((group) =>
    figures?.[group] === undefined ? undefined : Number(figures[group]),
  );
  const overLoops = (each?: number) => each && each * (loops ?? 1);
  const more = figures?.[5]?.trim();
  return {
    title: text.slice(0, figures?.index),
    details: more ? [more] : [],
    estimate,
    rows: overLoops(rows),
    loops,
    time: overLoops(time),
    inputs: [],
  };
}

/** The time of a step, or of those under a mere heading such as `SubPlan`. */
export function totalTime({ time, inputs }: Step): number {
  return time ?? inputs.reduce((sum, input) => sum + totalTime(input), 0);
}

export function ownTime({ time, inputs }: Step): number | undefined {
  return time && Math.max(0, time - inputs.reduce((sum, input) => sum + totalTime(input), 0));
}
