/** The line between the editor and the results, which the pointer or the arrow keys move. */

import type { KeyboardEvent, PointerEvent } from "react";

/** `share` is the percentage of the parent's height that lies above it. */
export function Splitter({ share, onChange }: { share: number; onChange: (share: number) => void }) {
  const change = (next: number) => onChange(Math.max(12, Math.min(85, next)));
  function onPointerMove({ currentTarget, pointerId, clientY }: PointerEvent) {
    const frame = currentTarget.parentElement?.getBoundingClientRect();
    if (frame && currentTarget.hasPointerCapture(pointerId)) change((100 * (clientY - frame.top)) / frame.height);
  }
  function onKeyDown({ key }: KeyboardEvent) {
    if (key === "ArrowUp" || key === "ArrowDown") change(share + (key === "ArrowUp" ? -5 : 5));
  }
  return (
    <div
      className="splitter"
      role="separator"
      tabIndex={0}
      aria-label="Height of the editor"
      aria-valuenow={Math.round(share)}
      onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
      onPointerMove={onPointerMove}
      onKeyDown={onKeyDown}
    />
  );
}
