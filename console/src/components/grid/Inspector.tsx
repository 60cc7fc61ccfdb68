import { Copy, X } from "lucide-react";
import { indentJson } from "../../values/delimited";
import { count, plural } from "../../values/format";
import { kindOf, type Column, type Value } from "../../values/result";
import { copy } from "../clipboard";
import { IconButton } from "../controls";

const MOST_SHOWN = 200_000;

/** One cell's whole value. */
export function Inspector({
  column,
  row,
  value,
  onClose,
}: {
  column: Column;
  row: number;
  value: Value;
  onClose: () => void;
}) {
  const shown = value?.slice(0, MOST_SHOWN);
  return (
    <aside className="inspector" aria-label="Cell">
      <header className="row">
        <h2 className="grow clip">{column.name}</h2>
        <IconButton icon={Copy} label="Copy the value" disabled={value === null} onClick={() => copy(value ?? "")} />
        <IconButton icon={X} label="Close the cell" onClick={onClose} />
      </header>
      <p className="muted small">
        Row {count(row + 1)} · {column.type}
        {value !== null && kindOf(column) === "text" && ` · ${plural(value.length, "character")}`}
        {value !== null && value.length > MOST_SHOWN && ` · the first ${count(MOST_SHOWN)} characters are shown`}
      </p>
      <pre tabIndex={0}>
        {shown === undefined ? (
          <span className="null">NULL</span>
        ) : kindOf(column) === "json" ? (
          indentJson(shown)
        ) : (
          shown
        )}
      </pre>
    </aside>
  );
}
