/** Where two texts differ: all but the longest run of characters that they share, and so on to either side of it. */

export interface Piece {
  text: string;
  differs: boolean;
}

/** A shorter run within two texts is mostly chance, and marks around it are harder to read than one across it. */
const SHORTEST_RUN = 2;
/** The search takes the product of the lengths. Beyond this, texts differ as wholes. */
const MOST_STEPS = 100_000;

const segmenter = new Intl.Segmenter();

export function differences(left: string, right: string): [Piece[], Piece[]] {
  if (left === right || left.length * right.length > MOST_STEPS) {
    return [[{ text: left, differs: left !== right }], [{ text: right, differs: left !== right }]];
  }
  const characters = (text: string) => Array.from(segmenter.segment(text), ({ segment }) => segment);
  return split(characters(left), characters(right));
}

function split(left: string[], right: string[]): [Piece[], Piece[]] {
  let [length, leftEnd, rightEnd] = [0, 0, 0];
  let above: number[] = [];
  for (const [row, character] of left.entries()) {
    above = right.map((other, column) => (other === character ? (above[column - 1] ?? 0) + 1 : 0));
    for (const [column, run] of above.entries()) {
      if (run > length) [length, leftEnd, rightEnd] = [run, row + 1, column + 1];
    }
  }
  const isAtEdge =
    (leftEnd === length && rightEnd === length) || (leftEnd === left.length && rightEnd === right.length);
  if (length < (isAtEdge ? 1 : SHORTEST_RUN)) {
    const whole = (side: string[]) => (side.length > 0 ? [{ text: side.join(""), differs: true }] : []);
    return [whole(left), whole(right)];
  }
  const shared = { text: left.slice(leftEnd - length, leftEnd).join(""), differs: false };
  const before = split(left.slice(0, leftEnd - length), right.slice(0, rightEnd - length));
  const after = split(left.slice(leftEnd), right.slice(rightEnd));
  return [
    [...before[0], shared, ...after[0]],
    [...before[1], shared, ...after[1]],
  ];
}
