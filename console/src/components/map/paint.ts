/** Drawing a map on a canvas, and finding what is under the pointer. */

import type { ZoomTransform } from "d3-zoom";
import { token } from "../../shell/theme";
import { WORLD, type Country, type Projected } from "./shapes";

const EQUATOR_METRES = 40_075_017;
/** Beyond this zoom the outlines are off by more than what is in view. */
const OUTLINES_UNTIL = 1500;

export function paint(
  context: CanvasRenderingContext2D,
  view: ZoomTransform,
  countries: readonly Country[],
  { points, paths }: Projected,
) {
  const [ratio, width, height] = [devicePixelRatio, context.canvas.clientWidth, context.canvas.clientHeight];
  const isInView = (x: number, y: number) => x > -8 && y > -8 && x < width + 8 && y < height + 8;
  const onScreen = () => context.setTransform(ratio, 0, 0, ratio, 0, 0);
  const inWorld = () => context.setTransform(ratio * view.k, 0, 0, ratio * view.k, ratio * view.x, ratio * view.y);
  const [color, land] = [token("--series-1"), token("--land")];
  const shown = view.k < OUTLINES_UNTIL ? countries : [];
  context.resetTransform();
  context.fillStyle = shown.length > 0 ? token("--water") : land;
  context.fillRect(0, 0, context.canvas.width, context.canvas.height);

  inWorld();
  Object.assign(context, {
    fillStyle: land,
    strokeStyle: token("--strong-line"),
    lineWidth: 0.7 / view.k,
    lineJoin: "bevel",
  });
  for (const {
    path,
    bounds: [low, high],
  } of shown) {
    if (
      view.applyX(high[0]) < 0 ||
      view.applyY(high[1]) < 0 ||
      view.applyX(low[0]) > width ||
      view.applyY(low[1]) > height
    )
      continue;
    context.fill(path);
    context.stroke(path);
  }
  Object.assign(context, { fillStyle: `${color}40`, strokeStyle: color, lineWidth: 1.5 / view.k, lineJoin: "round" });
  for (const { path, isArea } of paths) {
    if (isArea) context.fill(path, "evenodd");
    context.stroke(path);
  }

  onScreen();
  Object.assign(context, { fillStyle: token("--faint"), font: `11px ${token("--sans")}`, textAlign: "center" });
  for (const { name, centre, size } of shown) {
    if (size * view.k > 36 + name.length * 5) context.fillText(name, ...view.apply(centre));
  }

  const radius = points.length > 5000 ? 1.5 : points.length > 300 ? 3 : 4.5;
  Object.assign(context, { fillStyle: points.length > 300 ? `${color}b0` : color, strokeStyle: land, lineWidth: 1 });
  for (const point of points) {
    const [x, y] = [view.applyX(point.x), view.applyY(point.y)];
    if (!isInView(x, y)) continue;
    if (radius < 2) {
      context.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
      continue;
    }
    context.beginPath();
    context.arc(x, y, radius, 0, 2 * Math.PI);
    context.fill();
    if (radius > 3) context.stroke();
  }

  // The scale holds at the middle of the view.
  const metresPerPixel =
    EQUATOR_METRES / (WORLD * view.k) / Math.cosh(Math.PI * (1 - (2 * view.invertY(height / 2)) / WORLD));
  const power = 10 ** Math.floor(Math.log10(metresPerPixel * 110));
  const metres = power * ([5, 2].find((step) => step * power <= metresPerPixel * 110) ?? 1);
  Object.assign(context, { fillStyle: token("--muted"), textAlign: "right" });
  context.fillRect(width - 12, height - 12, -metres / metresPerPixel, 1.5);
  context.fillText(metres < 1000 ? `${metres} m` : `${metres / 1000} km`, width - 12, height - 17);
}

/** The index of the nearest point, or else of the topmost line or area there. */
export function itemAt(
  context: CanvasRenderingContext2D,
  view: ZoomTransform,
  { points, paths }: Projected,
  at: [number, number],
) {
  const [x, y] = view.invert(at);
  let [nearest, least]: [number | undefined, number] = [undefined, (10 / view.k) ** 2];
  for (const point of points) {
    const distance = (point.x - x) ** 2 + (point.y - y) ** 2;
    if (distance < least) [nearest, least] = [point.index, distance];
  }
  context.setTransform(view.k, 0, 0, view.k, view.x, view.y);
  context.lineWidth = 8 / view.k;
  return (
    nearest ??
    paths.findLast(({ path, isArea }) =>
      isArea ? context.isPointInPath(path, ...at, "evenodd") : context.isPointInStroke(path, ...at),
    )?.index
  );
}
