/**
 * Rows kept as the lines of JSON that they came in, and parsed a block at a time when they are read.
 *
 * A million rows are then a few thousand strings, where parsed they would be millions of objects for the collector to trace.
 */

import type { Row, Rows } from "./result";

const BLOCK_ROWS = 256;
const PARSED_BLOCKS = 16;

export class LazyRows implements Rows {
  length = 0;
  characters = 0;
  private readonly blocks: { first: number; text: string }[] = [];
  private readonly parsed = new Map<number, Row[]>();

  /** Adds a block of the rows that start at `start`, and returns where it ends. `text` ends with a newline. */
  take(text: string, start: number): number {
    const first = this.length;
    let end = start;
    while (text[end] === "[" && this.length - first < BLOCK_ROWS) {
      end = text.indexOf("\n", end) + 1;
      this.length += 1;
    }
    this.blocks.push({ first, text: text.slice(start, end) });
    this.characters += end - start;
    return end;
  }

  at(index: number): Row | undefined {
    let [low, high] = [0, this.blocks.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if ((this.blocks[middle]?.first ?? 0) <= index) low = middle;
      else high = middle;
    }
    const block = this.blocks[low];
    if (!block) return undefined;
    let rows = this.parsed.get(low);
    if (!rows) {
      if (this.parsed.size === PARSED_BLOCKS) this.parsed.clear();
      rows = JSON.parse(`[${block.text.trimEnd().replaceAll("\n", ",")}]`) as Row[];
      this.parsed.set(low, rows);
    }
    return rows[index - block.first];
  }
}
