/** Finding places in a result: a pair of latitude and longitude columns, or a column of GeoJSON. */

import type { Position, Shape } from "../components/map/shapes";
import { firstRows, kindOf, type Result, type Row } from "../values/result";

export type Placing = { latitude: number; longitude: number } | { geoJson: number };

export function placingOf({ columns, rows }: Result): Placing | undefined {
  const named = (pattern: RegExp) =>
    columns.findIndex((column) => kindOf(column) === "number" && pattern.test(column.name));
  const [latitude, longitude] = [
    named(/(^|[_ ])lat(itude)?($|[_ ])/i),
    named(/(^|[_ ])(lon|lng|long|longitude)($|[_ ])/i),
  ];
  if (latitude >= 0 && longitude >= 0) return { latitude, longitude };
  const sample = firstRows(rows, 20);
  const geoJson = columns.findIndex((_, index) => {
    const value = sample.find((row) => row[index] !== null)?.[index] ?? "";
    return (
      value.startsWith("{") && /"type"\s*:\s*"((Multi)?(Point|LineString|Polygon)|Feature|\w+Collection)"/.test(value)
    );
  });
  return geoJson >= 0 ? { geoJson } : undefined;
}

/** Nothing, if the row's place is missing or unsound. */
export function shapesOf(row: Row, placing: Placing): Shape[] {
  if ("latitude" in placing)
    return fromGeoJson({
      type: "Point",
      coordinates: [placing.longitude, placing.latitude].map((index) => Number(row[index] ?? NaN)),
    });
  try {
    return fromGeoJson(JSON.parse(row[placing.geoJson] ?? "null"));
  } catch {
    return [];
  }
}

function fromGeoJson(value: unknown): Shape[] {
  const { type, coordinates, geometry, geometries, features } = Object(value) as Record<string, unknown>;
  const each = (list: unknown) => (Array.isArray(list) ? (list as unknown[]) : []);
  const isLine = (line: unknown): line is Position[] =>
    Array.isArray(line) && line.length > 1 && line.every(isPosition);
  switch (type) {
    case "Point":
      return isPosition(coordinates) ? [{ kind: "point", at: coordinates }] : [];
    case "LineString":
      return isLine(coordinates) ? [{ kind: "line", lines: [coordinates] }] : [];
    case "Polygon":
      return Array.isArray(coordinates) && coordinates.length > 0 && coordinates.every(isLine)
        ? [{ kind: "area", lines: coordinates }]
        : [];
    case "MultiPoint":
    case "MultiLineString":
    case "MultiPolygon":
      return each(coordinates).flatMap((part) => fromGeoJson({ type: type.slice("Multi".length), coordinates: part }));
    case "Feature":
      return fromGeoJson(geometry);
    case "GeometryCollection":
    case "FeatureCollection":
      return each(geometries ?? features).flatMap(fromGeoJson);
    default:
      return [];
  }
}

function isPosition(value: unknown): value is Position {
  const [longitude, latitude] = Array.isArray(value) ? (value as unknown[]) : [];
  return (
    typeof longitude === "number" &&
    typeof latitude === "number" &&
    Math.abs(longitude) <= 180 &&
    Math.abs(latitude) <= 90
  );
}
