/**
 * Which rows of a grid are in view.
 *
 * Browsers cap an element's height, Firefox at 17.9 million pixels, which a million rows exceed. So a tall result scrolls in
 * a shorter element, and the virtualiser is told the offset that the same share of the true height would have.
 */

import { observeElementOffset, useVirtualizer } from "@tanstack/react-virtual";
import { useLayoutEffect, useRef, type RefObject } from "react";

export const ROW_HEIGHT = 26;
export const HEAD_HEIGHT = 42;
const MOST_HEIGHT = 8_000_000;

export function useVisibleRows(scroller: RefObject<HTMLDivElement | null>, count: number, frameHeight: number) {
  const view = Math.max(ROW_HEIGHT, frameHeight - HEAD_HEIGHT);
  const height = Math.min(count * ROW_HEIGHT, MOST_HEIGHT);
  const scale = height < MOST_HEIGHT ? 1 : (count * ROW_HEIGHT - view) / (height - view);
  const latestScale = useRef(scale);
  useLayoutEffect(() => {
    latestScale.current = scale;
  }, [scale]);
  /** How far the true offset is ahead of the element's. */
  const lead = useRef(0);
  const virtualizer = useVirtualizer({
    count,
    overscan: 6,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    observeElementOffset: (instance, report) =>
      observeElementOffset(instance, (offset, isScrolling) => {
        lead.current = Math.round(offset * (latestScale.current - 1));
        report(offset + lead.current, isScrolling);
      }),
  });
  const items = virtualizer.getVirtualItems();
  return {
    indexes: items.map(({ index }) => index),
    /** Of the element that holds the rows. */
    height,
    /** Of the first row, in that element. */
    top: (items[0]?.start ?? 0) - lead.current,
    page: Math.floor(view / ROW_HEIGHT),
    reveal(row: number) {
      const element = scroller.current;
      if (!element) return;
      const [start, offset] = [row * ROW_HEIGHT, element.scrollTop * scale];
      if (start < offset) element.scrollTop = Math.floor(start / scale);
      else if (start + ROW_HEIGHT > offset + view) element.scrollTop = Math.ceil((start + ROW_HEIGHT - view) / scale);
    },
  };
}
