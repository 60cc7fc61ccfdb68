import { Graph } from "../../components/graph/Graph";
import { LeftOut, MOST_BOXES } from "../../objects/LineageGraph";
import { navigate } from "../../shell/route";
import type { Drawing } from "./wiring";

interface Props {
  label: string;
  drawing: Drawing;
  selected?: string;
  /** For a box that has no route. */
  onSelect?: (id: string) => void;
}

export function Drawn({ label, drawing: { nodes, edges, routes }, selected, onSelect }: Props) {
  function select(id: string) {
    const route = routes.get(id);
    if (route) navigate(...route);
    else onSelect?.(id);
  }
  const boxes = [...nodes.values()].slice(0, MOST_BOXES);
  return (
    <>
      <Graph label={label} nodes={boxes} edges={edges} selected={selected} onSelect={select} />
      <LeftOut total={nodes.size} />
    </>
  );
}
