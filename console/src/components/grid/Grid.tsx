/** Users' rows, of any number. Only the cells in view exist. It fills its parent. */

import { useVirtualizer } from "@tanstack/react-virtual";
import { ArrowDown, ArrowUp } from "lucide-react";
import {
  memo,
  useEffect,
  useId,
  useMemo,
  useRef,
  useState,
  type KeyboardEvent,
  type MouseEvent,
  type PointerEvent,
} from "react";
import { count } from "../../values/format";
import {
  firstRows,
  kindOf,
  shortType,
  type Column,
  type Kind,
  type Result,
  type Row,
  type Rows,
} from "../../values/result";
import { useSize } from "../size";
import "./grid.css";
import { Inspector } from "./Inspector";
import { HEAD_HEIGHT, ROW_HEIGHT, useVisibleRows } from "./scrolling";
import { bounds, copyCells, moved, type Cell, type Selection } from "./selection";
import { MOST_SORTED, sorted, type Order } from "./sorting";

interface Props {
  label: string;
  result: Result;
  /** Columns share any spare width. */
  stretch?: boolean;
}

/** Of the grid's font, which is monospaced. */
const CHARACTER_WIDTH = 7.25;
/** No column is wide enough to show more. */
const MOST_CHARACTERS = 400;

export function Grid(props: Props) {
  // Other columns start afresh, with no selection or order. New rows under the same ones keep both.
  return <Sheet key={JSON.stringify(props.result.columns)} {...props} />;
}

function Sheet({ label, result, stretch }: Props) {
  const id = useId();
  const scroller = useRef<HTMLDivElement>(null);
  const frame = useSize(scroller);
  const [columns] = useState(result.columns);
  const [order, setOrder] = useState<Order | null>(null);
  const [chosen, setChosen] = useState<Selection | null>(null);
  const [isInspecting, setInspecting] = useState(false);
  const [dragged, setDragged] = useState<Partial<Record<number, number>>>({});
  const total = result.rows.length;
  const canSort = total <= MOST_SORTED;
  const rows = useMemo(() => (order && canSort ? sorted(result, order) : result.rows), [result, order, canSort]);
  const kinds = useMemo(() => columns.map(kindOf), [columns]);
  const selection = chosen && bounds(chosen).bottom < total ? chosen : null;

  const gutter = Math.ceil(Math.max(2, count(total).length) * CHARACTER_WIDTH) + 16;
  const fitted = useFittedWidths(columns, result.rows);
  const spare = stretch ? Math.max(0, frame.width - gutter - fitted.reduce((sum, width) => sum + width, 0)) : 0;
  const widths = useMemo(
    () => fitted.map((width, index) => dragged[index] ?? width + Math.floor(spare / fitted.length)),
    [fitted, dragged, spare],
  );
  const down = useVisibleRows(scroller, total, frame.height);
  const across = useVirtualizer({
    horizontal: true,
    count: columns.length,
    overscan: 2,
    paddingStart: gutter,
    scrollPaddingStart: gutter,
    getScrollElement: () => scroller.current,
    estimateSize: (index) => widths[index] ?? 0,
  });
  useEffect(() => across.measure(), [across, widths]);
  const inView = across.getVirtualItems();
  const [first, last, indent] = [
    inView[0]?.index ?? 0,
    inView.at(-1)?.index ?? -1,
    (inView[0]?.start ?? gutter) - gutter,
  ];

  function select(focus: Cell, extend: boolean) {
    setChosen({ anchor: extend && selection ? selection.anchor : focus, focus });
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.target !== event.currentTarget || total === 0) return;
    const [start, end] = [
      { row: 0, column: 0 },
      { row: total - 1, column: columns.length - 1 },
    ];
    const next = moved(event, selection?.focus ?? start, end, down.page);
    const shortcut = event.ctrlKey || event.metaKey ? event.key.toLowerCase() : "";
    if (next) {
      select(next, event.shiftKey);
      down.reveal(next.row);
      if (next.column !== selection?.focus.column) across.scrollToIndex(next.column);
    } else if (shortcut === "a") setChosen({ anchor: end, focus: start });
    else if (shortcut === "c" && selection) copyCells({ columns, rows }, selection);
    else if (event.key === "Enter" && !shortcut) setInspecting(!isInspecting);
    else if (event.key === "Escape" && isInspecting) setInspecting(false);
    else return;
    event.preventDefault();
  }

  function onMouse(event: MouseEvent) {
    const place = event.target instanceof Element && event.target.closest<HTMLElement>("[data-column]")?.dataset;
    if (!place || event.buttons !== 1) return;
    select({ row: Number(place.row), column: Number(place.column) }, event.shiftKey || event.type === "mouseover");
  }

  function resize(event: PointerEvent<HTMLElement>, index: number) {
    const left = event.currentTarget.parentElement?.getBoundingClientRect().left ?? 0;
    if (event.currentTarget.hasPointerCapture(event.pointerId))
      setDragged({ ...dragged, [index]: Math.max(48, event.clientX - left) });
  }

  const area = selection && bounds(selection);
  const inspected = selection && columns[selection.focus.column];
  return (
    <div className="grid-frame">
      <div
        ref={scroller}
        className="grid"
        role="grid"
        tabIndex={0}
        aria-label={label}
        aria-rowcount={total + 1}
        aria-colcount={columns.length}
        aria-activedescendant={selection ? id : undefined}
        onKeyDown={onKeyDown}
        onFocus={(event) => {
          if (!selection && total > 0 && event.target.matches(".grid:focus-visible"))
            select({ row: 0, column: 0 }, false);
        }}
      >
        <div
          className="grid-head"
          role="row"
          aria-rowindex={1}
          style={{ height: HEAD_HEIGHT, width: across.getTotalSize() }}
        >
          <div className="grid-gutter" style={{ width: gutter, marginRight: indent }} />
          {columns.slice(first, last + 1).map(({ name, type }, offset) => {
            const column = first + offset;
            const direction =
              order?.column === column && canSort ? (order.descending ? "descending" : "ascending") : undefined;
            return (
              <div
                key={column}
                role="columnheader"
                aria-sort={direction}
                className={kinds[column]}
                style={{ width: widths[column] }}
              >
                <button
                  type="button"
                  tabIndex={selection?.focus.column === column ? 0 : -1}
                  disabled={!canSort}
                  title={canSort ? `Sort by ${name}` : "Sort a result of this size with ORDER BY"}
                  onClick={() =>
                    setOrder(direction === "descending" ? null : { column, descending: direction === "ascending" })
                  }
                >
                  <strong>
                    <span className="clip">{name}</span>
                    {direction && (direction === "ascending" ? <ArrowUp size={12} /> : <ArrowDown size={12} />)}
                  </strong>
                  <small className="clip">{shortType(type)}</small>
                </button>
                <span
                  className="grid-handle"
                  onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
                  onPointerMove={(event) => resize(event, column)}
                />
              </div>
            );
          })}
        </div>
        <div
          className="grid-body"
          style={{ height: down.height, width: across.getTotalSize() }}
          onMouseDown={onMouse}
          onMouseOver={onMouse}
          onDoubleClick={() => setInspecting(true)}
        >
          <div role="rowgroup" style={{ transform: `translateY(${down.top}px)` }}>
            {down.indexes.map((index) => {
              const isSelected = area && index >= area.top && index <= area.bottom;
              const shared = { index, kinds, widths, first, last, gutter, indent, id };
              const focus = selection?.focus.row === index ? selection.focus.column : -1;
              return (
                <Line
                  key={index % down.indexes.length}
                  {...shared}
                  row={rows.at(index)}
                  left={isSelected ? area.left : -1}
                  right={isSelected ? area.right : -1}
                  focus={focus}
                />
              );
            })}
          </div>
        </div>
        {total === 0 && <p className="grid-none">No rows</p>}
      </div>
      {isInspecting && selection && inspected && (
        <Inspector
          column={inspected}
          row={selection.focus.row}
          value={rows.at(selection.focus.row)?.[selection.focus.column] ?? null}
          onClose={() => setInspecting(false)}
        />
      )}
    </div>
  );
}

type LineProps = Record<"index" | "first" | "last" | "gutter" | "indent" | "left" | "right" | "focus", number> & {
  row: Row | undefined;
  kinds: Kind[];
  widths: number[];
  id: string;
};

/** The cells of a row from column `first` to `last`, of which `left` to `right` are selected. */
const Line = memo(function Line({
  row,
  index,
  kinds,
  widths,
  first,
  last,
  gutter,
  indent,
  left,
  right,
  focus,
  id,
}: LineProps) {
  return (
    <div className="grid-row" role="row" aria-rowindex={index + 2} style={{ height: ROW_HEIGHT }}>
      <div className="grid-gutter" role="rowheader" style={{ width: gutter, marginRight: indent }}>
        {count(index + 1)}
      </div>
      {row?.slice(first, last + 1).map((value, offset) => {
        const column = first + offset;
        return (
          <div
            key={column}
            id={column === focus ? id : undefined}
            role="gridcell"
            aria-colindex={column + 1}
            aria-selected={column >= left && column <= right}
            data-row={index}
            data-column={column}
            className={`${kinds[column] ?? ""} ${value === null ? "null" : ""}`}
            style={{ width: widths[column] }}
          >
            {value === null
              ? "NULL"
              : kinds[column] === "boolean"
                ? String(value === "t")
                : value.slice(0, MOST_CHARACTERS).replace(/\r?\n/g, "↵")}
          </div>
        );
      })}
    </div>
  );
});

/** Widths that fit the first rows and the last. They only grow, so that a result which changes does not jitter. */
function useFittedWidths(columns: readonly Column[], rows: Rows): number[] {
  const [widths, setWidths] = useState<number[]>([]);
  const { length } = rows;
  const needed = useMemo(() => {
    const sample = [...firstRows(rows, 100), rows.at(length - 1) ?? []];
    return columns.map(({ name, type }, index) => {
      const longest = Math.max(
        5,
        name.length + 2,
        shortType(type).length,
        ...sample.map((row) => row[index]?.length ?? 0),
      );
      return Math.ceil(Math.min(longest, columns.length === 1 ? 140 : 56) * CHARACTER_WIDTH) + 22;
    });
  }, [columns, rows, length]);
  if (needed.some((width, index) => width > (widths[index] ?? 0))) {
    setWidths(needed.map((width, index) => Math.max(width, widths[index] ?? 0)));
  }
  return widths;
}
