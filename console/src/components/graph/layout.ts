/** Where a graph's boxes stand, and the ways that its arrows take between them. */

import dagre from "@dagrejs/dagre";

export interface Point {
  x: number;
  y: number;
}

/** The ids of the boxes, and for each arrow its ends and the length of its label. */
export type Shape = [ids: string[], links: [from: string, to: string, characters: number][]];

export interface Layout {
  width: number;
  height: number;
  /** The top left corner of each box. */
  corners: Map<string, Point>;
  /** For each link, an SVG path and the middle of its label. */
  ways: { path: string; label: Point }[];
}

export const [WIDTH, HEIGHT] = [188, 50];
const [CHARACTER_WIDTH, LABEL_HEIGHT] = [6.4, 16];
/** An arrow leaves and meets a box straight, for so long. */
const STUB = 12;

export function layOut([ids, links]: Shape, vertical: boolean): Layout {
  const graph = new dagre.graphlib.Graph({ multigraph: true });
  const whole = {
    rankdir: vertical ? "TB" : "LR",
    nodesep: 20,
    edgesep: 14,
    ranksep: vertical ? 36 : 52,
    width: 0,
    height: 0,
  };
  graph.setGraph(whole);
  // The library keeps nodes in plain objects, where a name such as `constructor` is taken.
  const boxes = new Map(ids.map((id, index) => [id, { key: `n${index}`, width: WIDTH, height: HEIGHT, x: 0, y: 0 }]));
  boxes.forEach((box) => graph.setNode(box.key, box));
  const arrows = links.flatMap(([from, to, characters], index) => {
    const [source, target] = [boxes.get(from), boxes.get(to)];
    if (!source || !target) return [];
    const size = { width: characters * CHARACTER_WIDTH, height: characters > 0 ? LABEL_HEIGHT : 0 };
    const found = { ...size, labelpos: "c", points: [] as Point[], x: 0, y: 0 };
    graph.setEdge(source.key, target.key, found, `e${index}`);
    return [{ source, target, found }];
  });
  dagre.layout(graph as Parameters<typeof dagre.layout>[0]);

  const ways = arrows.map(({ source, target, found }) => {
    // An arrow that closes a cycle runs against the others.
    const sign = Math.sign(vertical ? target.y - source.y : target.x - source.x);
    const beside = ({ x, y }: Point, side: number, gap: number): Point =>
      vertical ? { x, y: y + side * (HEIGHT / 2 + gap) } : { x: x + side * (WIDTH / 2 + gap), y };
    const bends = [beside(source, sign, STUB), ...found.points.slice(1, -1), beside(target, -sign, STUB)];
    return { path: curve(beside(source, sign, 0), bends, beside(target, -sign, 0)), label: { x: found.x, y: found.y } };
  });
  const corners = new Map([...boxes].map(([id, { x, y }]) => [id, { x: x - WIDTH / 2, y: y - HEIGHT / 2 }]));
  return { width: whole.width, height: whole.height, corners, ways };
}

/** A line that is rounded at each bend, as far as the middles of its two legs. */
function curve(start: Point, bends: Point[], end: Point): string {
  const parts = bends.map((bend, index) => {
    const next = bends[index + 1];
    const to = next ? { x: (bend.x + next.x) / 2, y: (bend.y + next.y) / 2 } : end;
    return `Q${bend.x} ${bend.y} ${to.x} ${to.y}`;
  });
  return `M${start.x} ${start.y}${parts.join("")}`;
}
