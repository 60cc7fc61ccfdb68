import { MapPin } from "lucide-react";
import { useMemo } from "react";
import { WorldMap } from "../components/map/WorldMap";
import { Empty } from "../components/states";
import { count, plural } from "../values/format";
import { firstRows, type Result } from "../values/result";
import { placingOf, shapesOf } from "./places";

const MOST_ROWS = 50_000;
const DESCRIBED_COLUMNS = 8;

export default function ResultMap({ result }: { result: Result }) {
  const placing = useMemo(() => placingOf(result), [result]);
  const items = useMemo(
    () => (placing ? firstRows(result.rows, MOST_ROWS).map((row) => shapesOf(row, placing)) : []),
    [result, placing],
  );
  if (!placing) {
    return (
      <Empty icon={MapPin} title="Nothing to map">
        <p>
          A map takes numbers in columns called <code>lat</code> and <code>lon</code>, or a column of GeoJSON.
        </p>
      </Empty>
    );
  }
  const unplaced = items.filter((shapes) => shapes.length === 0).length;
  const notes = [
    items.length < result.rows.length && `The first ${count(items.length)} of ${count(result.rows.length)} rows.`,
    unplaced > 0 && `${plural(unplaced, "row has", "rows have")} no valid place.`,
  ].filter(Boolean);
  const described = [...result.columns.entries()].filter(
    ([index]) => !("geoJson" in placing) || index !== placing.geoJson,
  );
  const describe = (place: number) =>
    described.length === 0
      ? `Row ${count(place + 1)}`
      : described.slice(0, DESCRIBED_COLUMNS).map(([index, { name }]) => (
          <div key={index} className="row">
            <span className="clip muted">{name}</span>
            <span className="grow clip map-value">
              {result.rows.at(place)?.[index]?.slice(0, 200) ?? <span className="null">NULL</span>}
            </span>
          </div>
        ));
  return (
    <>
      <WorldMap label={`Map of ${plural(items.length - unplaced, "row")}`} items={items} describe={describe} />
      {notes.length > 0 && <p className="result-note">{notes.join(" ")}</p>}
    </>
  );
}
