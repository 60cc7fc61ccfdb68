/** Boxes and arrows, with pan and zoom. They run from left to right, or downwards where that fits better. It fills its parent. */

import {
  Background,
  BaseEdge,
  Handle,
  MarkerType,
  Position,
  ReactFlow,
  ReactFlowProvider,
  useReactFlow,
  type Edge,
  type EdgeProps,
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
import { HEIGHT, layOut, WIDTH, type Layout, type Shape } from "./layout";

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
}

type Box = Node<{ node: GraphNode; isSelected: boolean }>;
type Arrow = Edge<Layout["ways"][number]>;

const FIT = { padding: 0.08, maxZoom: 1 };
const NODE_TYPES = { box: BoxView };
const EDGE_TYPES = { arrow: ArrowView };
/** Text that is shrunk further than this is hard to read. */
const LEGIBLE = 0.75;

export function Graph(props: Props) {
  return (
    <ReactFlowProvider>
      <Canvas {...props} />
    </ReactFlowProvider>
  );
}

function Canvas({ label, nodes, edges, selected, onSelect }: Props) {
  const flow = useReactFlow();
  const frame = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(frame);
  const titles = new Map(nodes.map(({ id, title }) => [id, title]));
  const links = edges.filter(({ from, to }) => titles.has(from) && titles.has(to));
  // Figures change with every poll. Only a change of shape moves the boxes or the view.
  const shape = JSON.stringify([
    [...titles.keys()],
    links.map(({ from, to, label }) => [from, to, label?.length ?? 0]),
  ]);
  const across = useMemo(() => layOut(JSON.parse(shape) as Shape, false), [shape]);
  const zoomFor = (layout: Layout) => Math.min(width / layout.width, height / layout.height);
  const isTight = width > 0 && zoomFor(across) < LEGIBLE;
  const down = useMemo(() => (isTight ? layOut(JSON.parse(shape) as Shape, true) : null), [shape, isTight]);
  const places = down && zoomFor(down) > zoomFor(across) ? down : across;
  useEffect(() => void flow.fitView(FIT), [flow, places, width, height]);

  const boxes = nodes.map((node): Box => ({
    id: node.id,
    type: "box",
    position: places.corners.get(node.id) ?? { x: 0, y: 0 },
    width: WIDTH,
    height: HEIGHT,
    measured: { width: WIDTH, height: HEIGHT },
    data: { node, isSelected: node.id === selected },
  }));
  const arrows = links.map(({ from, to, label, tone = "plain", flowing }, index): Arrow => {
    const color = `var(--${tone === "plain" ? "faint" : tone})`;
    const markerEnd = { type: MarkerType.ArrowClosed, color, width: 16, height: 16 };
    return {
      id: JSON.stringify([from, to, index]),
      type: "arrow",
      data: places.ways[index],
      ariaLabel: `From ${titles.get(from) ?? ""} to ${titles.get(to) ?? ""}`,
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
        edgeTypes={EDGE_TYPES}
        onNodeClick={(_, { id }) => onSelect?.(id)}
        nodesDraggable={false}
        nodesConnectable={false}
        nodesFocusable={false}
        edgesFocusable={false}
        elementsSelectable={false}
        // The wheel scrolls the page that the graph is on. With Ctrl, or as a pinch, it zooms.
        zoomOnScroll={false}
        preventScrolling={false}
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

function BoxView({ data: { node, isSelected } }: NodeProps<Box>) {
  const { title, detail, icon: Icon, tone = "plain", dimmed } = node;
  return (
    <>
      <Handle type="target" position={Position.Left} isConnectable={false} />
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
      <Handle type="source" position={Position.Right} isConnectable={false} />
    </>
  );
}

function ArrowView({ data, label, markerEnd, style }: EdgeProps<Arrow>) {
  if (!data) return null;
  const {
    path,
    label: { x, y },
  } = data;
  return <BaseEdge path={path} label={label} labelX={x} labelY={y} markerEnd={markerEnd} style={style} />;
}
