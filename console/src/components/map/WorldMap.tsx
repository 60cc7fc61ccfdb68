/** Points, lines and areas over the countries' outlines, with pan and zoom. It fills its parent. */

import { select } from "d3-selection";
import { zoom, zoomIdentity, zoomTransform } from "d3-zoom";
import { useEffect, useMemo, useRef, useState, type KeyboardEvent, type PointerEvent, type ReactNode } from "react";
import { usePolled } from "../../api/polling";
import { useTheme } from "../../shell/theme";
import { useSize } from "../size";
import { Tooltip } from "../Tooltip";
import { ZoomButtons } from "../ZoomButtons";
import "./map.css";
import { itemAt, paint } from "./paint";
import { loadCountries, project, WORLD, type Shape } from "./shapes";

interface Props {
  label: string;
  /** The shapes of each item. */
  items: readonly (readonly Shape[])[];
  describe: (index: number) => ReactNode;
}

const PAN_KEYS: Partial<Record<string, [number, number]>> = {
  ArrowLeft: [1, 0],
  ArrowRight: [-1, 0],
  ArrowUp: [0, 1],
  ArrowDown: [0, -1],
};

export function WorldMap({ label, items, describe }: Props) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const { width, height } = useSize(canvas);
  const theme = useTheme();
  const { data: countries } = usePolled("countries", loadCountries);
  const projected = useMemo(() => project(items), [items]);
  const [hover, setHover] = useState<{ index: number; left: number; top: number }>();
  // Until the user moves it, the view follows the data.
  const [isMoved, setMoved] = useState(false);
  const [view, setView] = useState(zoomIdentity);
  const [zoomer] = useState(() =>
    zoom<HTMLCanvasElement, unknown>()
      .scaleExtent([1, 2 ** 14])
      .translateExtent([
        [0, 0],
        [WORLD, WORLD],
      ])
      .on("zoom", function (event: { sourceEvent: unknown }) {
        setView(zoomTransform(this));
        setHover(undefined);
        if (event.sourceEvent) setMoved(true);
      }),
  );

  useEffect(() => {
    if (canvas.current) select(canvas.current).call(zoomer);
  }, [zoomer]);
  useEffect(() => {
    if (!canvas.current || isMoved || width === 0) return;
    const [[left, top], [right, bottom]] = projected.bounds;
    const fitting = left > right ? 1 : 0.8 * Math.min(width / (right - left), height / (bottom - top));
    // One point alone has no extent, and gets its surroundings.
    const scale = Math.max(1, fitting === Infinity ? 48 : Math.min(fitting, 2 ** 14));
    zoomer.transform(
      select(canvas.current),
      zoomIdentity
        .translate(width / 2, height / 2)
        .scale(scale)
        .translate(-(left + right) / 2, -(top + bottom) / 2),
    );
  }, [zoomer, projected, isMoved, width, height]);
  useEffect(() => {
    const frame = requestAnimationFrame(() => {
      const context = canvas.current?.getContext("2d");
      if (context) paint(context, view, countries ?? [], projected);
    });
    return () => cancelAnimationFrame(frame);
  }, [view, countries, projected, theme, width, height]);

  function move(factor: number, [right, down] = [0, 0]) {
    if (!canvas.current) return;
    zoomer.scaleBy(select(canvas.current), factor);
    zoomer.translateBy(select(canvas.current), (right * 80) / view.k, (down * 80) / view.k);
    setMoved(true);
  }

  function onKeyDown(event: KeyboardEvent) {
    const factor = event.key === "+" || event.key === "=" ? 2 : event.key === "-" ? 0.5 : 1;
    if (event.ctrlKey || event.metaKey || (factor === 1 && !PAN_KEYS[event.key])) return;
    event.preventDefault();
    move(factor, PAN_KEYS[event.key]);
  }

  function onPointerMove({ nativeEvent: { offsetX, offsetY, clientX, clientY } }: PointerEvent) {
    const context = canvas.current?.getContext("2d");
    const index = context ? itemAt(context, view, projected, [offsetX, offsetY]) : undefined;
    setHover(index === undefined ? undefined : { index, left: clientX, top: clientY });
  }

  return (
    <div className="map">
      <canvas
        ref={canvas}
        role="img"
        aria-label={label}
        aria-busy={!countries}
        tabIndex={0}
        width={Math.round(width * devicePixelRatio)}
        height={Math.round(height * devicePixelRatio)}
        onKeyDown={onKeyDown}
        onPointerMove={onPointerMove}
        onPointerLeave={() => setHover(undefined)}
      />
      <ZoomButtons onZoom={move} onFit={() => setMoved(false)} />
      {hover && (
        <Tooltip left={hover.left} top={hover.top}>
          {describe(hover.index)}
        </Tooltip>
      )}
    </div>
  );
}
