/** Boxes and arrows, laid out from left to right, with pan and zoom. It fills its parent. */

import dagre from "@dagrejs/dagre";
import {
  Background,
  Handle,
  MarkerType,
  Position,
  ReactFlow,
  ReactFlowProvider,
  useReactFlow,
  type Edge,
  type Node,
  type NodeProps,
} from "@xyflow/react";
import "@xyflow/react/dist/base.css";
import type { LucideIcon } from "lucide-react";
import { useEffect, useMemo, useRef } from "react";
import type { Tone } from "../controls";
import { useSize } from "../size";
import { ZoomButtons } from "../ZoomButtons";
import "./graph.css";

export interface GraphNode {
  id: string;
  title: string;
  /** The line under the title. */
  detail?: string;
  icon?: LucideIcon;
  tone?: Tone;
  dimmed?: boolean;
}

export interface GraphEdge {
  from: string;
  to: string;
  label?: string;
  tone?: Tone;
  /** Drawn as moving dashes. */
  flowing?: boolean;
}

interface Props {
  label: string;
  nodes: readonly GraphNode[];
  edges: readonly GraphEdge[];
  selected?: string;
  onSelect?: (id: string) => void;
  /** From top to bottom instead. */
  vertical?: boolean;
}

type Box = Node<{ node: GraphNode; isSelected: boolean; vertical: boolean }>;

const [WIDTH, HEIGHT] = [188, 50];
const FIT = { padding: 0.08, maxZoom: 1 };
const NODE_TYPES = { box: BoxView };

export function Graph(props: Props) {
  return (
    <ReactFlowProvider>
      <Canvas {...props} />
    </ReactFlowProvider>
  );
}

function Canvas({ label, nodes, edges, selected, onSelect, vertical = false }: Props) {
  const flow = useReactFlow();
  const frame = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(frame);
  const ids = new Set(nodes.map(({ id }) => id));
  const links = edges.filter(({ from, to }) => ids.has(from) && ids.has(to));
  // Figures change with every poll. Only a change of shape moves the boxes or the view.
  const shape = JSON.stringify([
    [...ids],
    links.map(({ from, to }) => [from, to]),
    vertical,
    links.some((link) => link.label),
  ]);
  const places = useMemo(() => layOut(...(JSON.parse(shape) as Parameters<typeof layOut>)), [shape]);
  useEffect(() => void flow.fitView(FIT), [flow, places, width, height]);

  const boxes = nodes.map((node): Box => ({
    id: node.id,
    type: "box",
    position: places.get(node.id) ?? { x: 0, y: 0 },
    width: WIDTH,
    height: HEIGHT,
    measured: { width: WIDTH, height: HEIGHT },
    data: { node, isSelected: node.id === selected, vertical },
  }));
  const arrows = links.map(({ from, to, label, tone = "plain", flowing }, index): Edge => {
    const color = `var(--${tone === "plain" ? "faint" : tone})`;
    const markerEnd = { type: MarkerType.ArrowClosed, color, width: 16, height: 16 };
    return {
      id: JSON.stringify([from, to, index]),
      source: from,
      target: to,
      label,
      animated: flowing,
      markerEnd,
      style: { stroke: color },
    };
  });
  return (
    <div ref={frame} className="graph" role="group" aria-label={label}>
      <ReactFlow
        nodes={boxes}
        edges={arrows}
        nodeTypes={NODE_TYPES}
        onNodeClick={(_, { id }) => onSelect?.(id)}
        nodesDraggable={false}
        nodesConnectable={false}
        nodesFocusable={false}
        edgesFocusable={false}
        elementsSelectable={false}
        minZoom={0.15}
        maxZoom={1.5}
        fitView
        fitViewOptions={FIT}
      >
        <Background gap={18} color="var(--line)" size={1.5} />
      </ReactFlow>
      <ZoomButtons
        onZoom={(factor) => void flow.zoomTo(flow.getZoom() * factor)}
        onFit={() => void flow.fitView(FIT)}
      />
    </div>
  );
}

function BoxView({ data: { node, isSelected, vertical } }: NodeProps<Box>) {
  const { title, detail, icon: Icon, tone = "plain", dimmed } = node;
  return (
    <>
      <Handle type="target" position={vertical ? Position.Top : Position.Left} isConnectable={false} />
      <button
        type="button"
        className={`graph-box ${tone} ${dimmed ? "dimmed" : ""}`}
        aria-current={isSelected}
        title={title}
      >
        {Icon && <Icon size={16} />}
        <span className="grow">
          <strong className="clip">{title}</strong>
          {detail && <span className="clip">{detail}</span>}
        </span>
      </button>
      <Handle type="source" position={vertical ? Position.Bottom : Position.Right} isConnectable={false} />
    </>
  );
}

function layOut(ids: string[], links: [string, string][], vertical: boolean, hasLabels: boolean) {
  const graph = new dagre.graphlib.Graph();
  graph.setGraph({ rankdir: vertical ? "TB" : "LR", nodesep: 20, ranksep: hasLabels && !vertical ? 96 : 48 });
  // The library keeps nodes in plain objects, where a name such as `constructor` is taken.
  const keys = new Map(ids.map((id, index) => [id, `n${index}`]));
  const boxes = ids.map(() => ({ width: WIDTH, height: HEIGHT, x: 0, y: 0 }));
  boxes.forEach((box, index) => graph.setNode(`n${index}`, box));
  links.forEach(([from, to]) => graph.setEdge(keys.get(from) ?? "", keys.get(to) ?? "", {}));
  dagre.layout(graph as Parameters<typeof dagre.layout>[0]);
  return new Map(boxes.map(({ x, y }, index) => [ids[index], { x: x - WIDTH / 2, y: y - HEIGHT / 2 }]));
}
