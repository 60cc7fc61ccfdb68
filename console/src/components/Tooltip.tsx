import type { ReactNode } from "react";

/** A note beside a point of the window, on the side that has more room. */
export function Tooltip({ left, top, children }: { left: number; top: number; children: ReactNode }) {
  const across = left > innerWidth / 2 ? { right: innerWidth - left + 12 } : { left: left + 12 };
  const down = top > innerHeight / 2 ? { bottom: innerHeight - top + 8 } : { top: top + 8 };
  return (
    <div className="tooltip" role="tooltip" style={{ ...across, ...down }}>
      {children}
    </div>
  );
}
