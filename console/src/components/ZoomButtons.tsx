import { Maximize, Minus, Plus } from "lucide-react";
import { IconButton } from "./controls";

/** In the lower left corner of a map or a graph. */
export function ZoomButtons({ onZoom, onFit }: { onZoom: (factor: number) => void; onFit: () => void }) {
  return (
    <div className="zoom-buttons">
      <IconButton icon={Plus} label="Zoom in" onClick={() => onZoom(1.5)} />
      <IconButton icon={Minus} label="Zoom out" onClick={() => onZoom(1 / 1.5)} />
      <IconButton icon={Maximize} label="Fit" onClick={onFit} />
    </div>
  );
}
