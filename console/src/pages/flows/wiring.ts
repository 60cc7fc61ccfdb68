/** The boxes and arrows of flows: of several with the relations between them, and of the steps of one. */

import { AppWindow, Play, Siren, Timer, Waves } from "lucide-react";
import type { Tone } from "../../components/controls";
import type { GraphEdge, GraphNode } from "../../components/graph/Graph";
import { idOf, viaOf, type Edge, type Names } from "../../objects/lineage";
import { placeNode } from "../../objects/LineageGraph";
import { catalogRoute, flowRoute, iconOf, isFlow, labelOf, type DatabaseObject } from "../../objects/objects";
import { compact } from "../../values/format";
import { activityOf, keyOf, rateOf, statusOf, type Flow, type Step } from "./flows";

export interface Wiring {
  objects: DatabaseObject[];
  edges: Edge[];
  steps: Step[];
  names: Names;
}

/** A graph, and where each of its boxes leads. */
export class Drawing {
  readonly nodes = new Map<string, GraphNode>();
  readonly routes = new Map<string, string[]>();
  private readonly arrows = new Map<string, GraphEdge>();

  constructor(private readonly names: Names) {}

  get edges(): GraphEdge[] {
    return [...this.arrows.values()];
  }

  box(node: GraphNode, route?: string[]): string {
    this.nodes.set(node.id, node);
    if (route) this.routes.set(node.id, route);
    return node.id;
  }

  /** The box of a relation, which is added unless it is there. */
  relation(relation: string, looks?: Partial<GraphNode>): string {
    const [node, object] = [placeNode({ relation, column: null }, this.names), this.names.relation(relation)];
    return this.nodes.has(node.id) ? node.id : this.box({ ...node, ...looks }, object && catalogRoute(object));
  }

  arrow(from: string, to: string, looks?: Partial<GraphEdge>): void {
    if (from !== to) this.arrows.set(from + to, { from, to, ...looks });
  }
}

export const CUES = {
  window: "window",
  row: "for each row",
  batch: "for each batch",
  timer: "on a timer",
  run: "step",
  failure: "on failure",
};

export function stepsOf(flow: Flow, { steps }: Wiring): Step[] {
  return steps.filter((step) => keyOf(step) === keyOf(flow));
}

export function objectOf(flow: Flow, { objects }: Wiring): DatabaseObject | undefined {
  return objects.find((it) => it.name === flow.name && it.schema === flow.schema && it.kind === flow.kind);
}

/** Each flow between what it reads and what it writes. `withViews` adds the views that lead to those and from them. */
export function drawFlows(flows: Flow[], wiring: Wiring, withViews: boolean): Drawing {
  const { edges, names } = wiring;
  const drawing = new Drawing(names);
  const boxed = flows.map((flow) => {
    const [object, { word, tone }] = [objectOf(flow, wiring), statusOf(flow)];
    // A matcher is a relation too.
    const id = object?.kind === "matcher" ? idOf({ relation: object.spelled, column: null }) : keyOf(flow);
    const lag = typeof flow.lag === "number" && flow.lag > 0 ? ` · lag ${compact(flow.lag)}` : "";
    const detail = (word === "running" && flow.kind !== "job" ? activityOf(flow) : word) + lag;
    drawing.box(
      { id, title: labelOf(flow), detail, icon: iconOf(flow.kind), tone: tone === "plain" ? "accent" : tone },
      flowRoute(flow),
    );
    return { flow, id, via: object && viaOf(object) };
  });
  for (const { flow, id, via } of boxed) {
    const [own, steps] = [edges.filter((edge) => edge.via === via), stepsOf(flow, wiring)];
    // Lineage has no edge for an input that only sets a step off, and steps also name what is private.
    const known = (side: "reads" | "writes") => steps.flatMap((step) => step[side]).filter(names.relation);
    const writes = new Set([...own.map(({ target }) => target), ...known("writes")]);
    const reads = [...own.map(({ source }) => source), ...known("reads")].filter((read) => !writes.has(read));
    for (const read of reads) drawing.arrow(drawing.relation(read), id, arrowOf(flow));
    for (const written of writes) drawing.arrow(id, drawing.relation(written), arrowOf(flow));
  }
  const ofViews = edges.filter(({ via }) => {
    const maker = names.maker(via);
    return withViews && maker && !isFlow(maker);
  });
  for (let before = 0; before < drawing.nodes.size;) {
    before = drawing.nodes.size;
    for (const { source, target } of ofViews) {
      const isNear = [source, target].some((relation) => drawing.nodes.has(idOf({ relation, column: null })));
      if (isNear) drawing.arrow(drawing.relation(source), drawing.relation(target));
    }
  }
  return drawing;
}

export function stepId({ step }: Step): string {
  return JSON.stringify([step]);
}

/** A dataflow's steps are joined by the streams and tables between them. */
export function drawDataflow(flow: Flow, steps: Step[], names: Names): Drawing {
  const drawing = new Drawing(names);
  const windows = new Map(
    steps.filter(({ cue }) => cue === "window").flatMap((it) => it.writes.map((name) => [name, stepId(it)])),
  );
  const relation = (name: string) =>
    windows.get(name) ??
    drawing.relation(name, names.relation(name) || /[./]/.test(name) ? {} : { detail: "private stream", icon: Waves });
  for (const step of steps) {
    const hasFailed = flow.state === "failed" && (flow.error_step === step.step || steps.length === 1);
    const icon = step.cue === "window" ? AppWindow : step.cue === "timer" ? Timer : Play;
    const [detail, tone] = hasFailed ? ["failed here", "bad" as const] : [CUES[step.cue], "accent" as const];
    const id = drawing.box({ id: stepId(step), title: step.step, detail, icon, tone });
    const looks = { flowing: arrowOf(flow).flowing };
    for (const read of step.reads.filter((it) => !step.writes.includes(it))) drawing.arrow(relation(read), id, looks);
    for (const written of step.writes) drawing.arrow(id, relation(written), looks);
  }
  return drawing;
}

/** A job's steps in their order. `outcome` tells how one did in the run that is shown. */
export function drawJob(
  steps: Step[],
  names: Names,
  outcome: (step: string) => { detail: string; tone: Tone } | undefined,
): Drawing {
  const drawing = new Drawing(names);
  for (const step of steps) {
    const icon = step.cue === "failure" ? Siren : Play;
    const id = drawing.box({ id: stepId(step), title: step.step, detail: CUES[step.cue], icon, ...outcome(step.step) });
    for (const earlier of step.after) drawing.arrow(stepId({ ...step, step: earlier }), id);
  }
  return drawing;
}

function arrowOf(flow: Flow): Partial<GraphEdge> {
  const flowing = flow.state === "running" && (rateOf(flow) ?? 0) > 0;
  return { flowing, tone: flow.state === "failed" ? "bad" : flowing ? "accent" : "plain" };
}
