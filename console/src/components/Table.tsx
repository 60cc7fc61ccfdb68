/** A short list of objects, with links, badges and buttons in its cells. Users' rows go in a `Grid`. */

import type { KeyboardEvent, ReactNode } from "react";

export interface TableColumn<T> {
  title: string;
  cell: (row: T) => ReactNode;
  right?: boolean;
  /** Takes the spare width, and clips its text. */
  fill?: boolean;
  /** Left out on a narrow screen. */
  wideOnly?: boolean;
}

interface Props<T> {
  label: string;
  columns: readonly TableColumn<T>[];
  rows: readonly T[];
  rowKey: (row: T, index: number) => string | number;
  onSelect?: (row: T) => void;
  isSelected?: (row: T) => boolean;
}

export function Table<T>({ label, columns, rows, rowKey, onSelect, isSelected }: Props<T>) {
  const classes = columns.map((c) =>
    [c.right && "right", c.fill && "fill", c.wideOnly && "wide-only"].filter(Boolean).join(" "),
  );
  function onKeyDown(event: KeyboardEvent<HTMLElement>, row: T) {
    if (event.target !== event.currentTarget) return;
    if (event.key === "Enter") onSelect?.(row);
    const { nextElementSibling, previousElementSibling } = event.currentTarget;
    const next =
      event.key === "ArrowDown" ? nextElementSibling : event.key === "ArrowUp" ? previousElementSibling : null;
    if (next instanceof HTMLElement) {
      event.preventDefault();
      next.focus();
    }
  }
  return (
    <div className="table-frame">
      <table className="table" aria-label={label}>
        <thead>
          <tr>
            {columns.map(({ title }, index) => (
              <th key={index} scope="col" className={classes[index]}>
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, place) => (
            <tr
              key={rowKey(row, place)}
              aria-current={isSelected?.(row)}
              {...(onSelect && {
                tabIndex: 0,
                onClick: () => onSelect(row),
                onKeyDown: (event) => onKeyDown(event, row),
              })}
            >
              {columns.map(({ cell }, index) => (
                <td key={index} className={classes[index]}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
