/** What a map draws, projected once onto a Mercator square. Panning and zooming then only scale that. */

import { geoMercator, geoPath, type GeoPermissibleObjects } from "d3-geo";
import { feature } from "topojson-client";
import outlines from "world-atlas/countries-50m.json?url";

/** Longitude, then latitude. */
export type Position = [number, number];
export type Shape = { kind: "point"; at: Position } | { kind: "line" | "area"; lines: Position[][] };
export type Bounds = [[number, number], [number, number]];

/** The side of the square. */
export const WORLD = 256;
const mercator = geoMercator()
  .scale(WORLD / (2 * Math.PI))
  .translate([WORLD / 2, WORLD / 2]);

/** Each point and path has the `index` of the item that it came from. */
export interface Projected {
  points: { index: number; x: number; y: number }[];
  paths: { index: number; path: Path2D; isArea: boolean }[];
  bounds: Bounds;
}

export function project(items: readonly (readonly Shape[])[]): Projected {
  const [low, high]: Bounds = [
    [WORLD, WORLD],
    [0, 0],
  ];
  function place([longitude, latitude]: Position): Position {
    const [x, y] = mercator([longitude, Math.max(-85, Math.min(85, latitude))]) ?? [0, 0];
    [low[0], low[1], high[0], high[1]] = [
      Math.min(low[0], x),
      Math.min(low[1], y),
      Math.max(high[0], x),
      Math.max(high[1], y),
    ];
    return [x, y];
  }
  const projected: Projected = { points: [], paths: [], bounds: [low, high] };
  for (const [index, shapes] of items.entries()) {
    for (const shape of shapes) {
      if (shape.kind === "point") {
        const [x, y] = place(shape.at);
        projected.points.push({ index, x, y });
        continue;
      }
      // Drawn in the plane, where a ring means the same whichever way it winds.
      const path = new Path2D();
      for (const line of shape.lines) {
        line.forEach((position, step) => path[step === 0 ? "moveTo" : "lineTo"](...place(position)));
      }
      projected.paths.push({ index, path, isArea: shape.kind === "area" });
    }
  }
  return projected;
}

export interface Country {
  name: string;
  path: Path2D;
  bounds: Bounds;
  /** The middle and the size of its largest piece, for its label. */
  centre: Position;
  size: number;
}

let countries: Promise<Country[]> | undefined;

export function loadCountries(): Promise<Country[]> {
  countries ??= fetchCountries().catch((thrown: unknown) => {
    countries = undefined;
    throw thrown;
  });
  return countries;
}

async function fetchCountries(): Promise<Country[]> {
  const topology = (await (await fetch(outlines)).json()) as Parameters<typeof feature>[0];
  const { features } = feature(topology, "countries") as unknown as GeoJSON.FeatureCollection<
    GeoJSON.Polygon | GeoJSON.MultiPolygon,
    { name: string }
  >;
  const draw = geoPath(mercator.precision(0)).digits(4);
  return features.map(({ geometry, properties: { name } }) => {
    const pieces = geometry.type === "Polygon" ? [geometry.coordinates] : geometry.coordinates;
    const largest = pieces.reduce((a, b) => ((b[0]?.length ?? 0) > (a[0]?.length ?? 0) ? b : a));
    const piece: GeoPermissibleObjects = { type: "Polygon", coordinates: largest };
    return {
      name,
      path: new Path2D(draw(geometry) ?? ""),
      bounds: draw.bounds(geometry),
      centre: draw.centroid(piece),
      size: Math.sqrt(draw.area(piece)),
    };
  });
}
