/** Two rows, column by column, with what differs marked and what each column weighs. */

import type { Value } from "../../values/result";
import { differences, type Piece } from "./differences";
import type { Comparison, Pair } from "./pairs";

/** Evidence of this many bits fills its half of the bar. */
const FULL = 12;
const LONGEST = 2000;

export function SideBySide({ pair, rows }: { pair: Pair; rows: Comparison[] }) {
  const reasons = new Map(Object.entries(pair.reasons));
  return (
    <table className="table quality-pair" aria-label="The two rows">
      <thead>
        <tr>
          <th scope="col">Column</th>
          <th scope="col">One row</th>
          <th scope="col">The other</th>
          <th scope="col" title="In bits. Each doubles or halves the odds that the rows are the same.">
            Evidence
          </th>
        </tr>
      </thead>
      <tbody>
        {rows.map(({ column, left, right }) => {
          const bits = reasons.get(column);
          const [one, other] = bits === undefined || left === null || right === null ? [] : differences(left, right);
          return (
            <tr key={column} className={bits === undefined ? "muted" : ""}>
              <td>{column}</td>
              <Marked value={left} pieces={one} />
              <Marked value={right} pieces={other} />
              <td>{bits !== undefined && <Evidence bits={bits} />}</td>
            </tr>
          );
        })}
      </tbody>
    </table>
  );
}

function Marked({ value, pieces }: { value: Value; pieces?: Piece[] }) {
  if (value === null) return <td className="null">null</td>;
  if (value.length > LONGEST) return <td>{value.slice(0, LONGEST)}…</td>;
  return (
    <td>{pieces?.map(({ text, differs }, index) => (differs ? <mark key={index}>{text}</mark> : text)) ?? value}</td>
  );
}

function Evidence({ bits }: { bits: number }) {
  const side = bits > 0 ? "for" : bits < 0 ? "against" : "";
  return (
    <span className={`quality-evidence row ${side}`} title={side ? `Speaks ${side} a match` : "Tells nothing"}>
      <span className="quality-scale wide-only">
        <i style={{ width: `${Math.min(1, Math.abs(bits) / FULL) * 50}%` }} />
      </span>
      {(bits > 0 ? "+" : bits < 0 ? "−" : "") + Math.abs(bits).toFixed(1)}
    </span>
  );
}
