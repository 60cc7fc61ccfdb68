/** One row of `profile`, as a card. */

import { ShieldPlus } from "lucide-react";
import { SqlText } from "../../components/Code";
import { Badge, IconButton } from "../../components/controls";
import { Facts, Panel } from "../../components/layout";
import { Meter } from "../../objects/Meter";
import { openInEditor } from "../../shell/route";
import { count, percent } from "../../values/format";

export interface Findings {
  column_name: string;
  type: string;
  rows: number;
  nulls: number;
  distinct_values: number;
  min: string | null;
  max: string | null;
  /** A string if it is not finite. */
  mean: number | string | null;
  quantiles: string[] | null;
  top_values: { value: string; count: number }[] | null;
  patterns: { pattern: string; count: number }[] | null;
  meaning: string | null;
  is_unique: boolean | null;
  suggestion: string | null;
}

const MOST_VALUES = 5;

export function ColumnProfile({ findings }: { findings: Findings }) {
  const { column_name, type, rows, nulls, min, max, mean, quantiles, meaning, is_unique, suggestion } = findings;
  const value = (text?: string | null) => text != null && <Shown text={text} />;
  const [, lower, median, upper] = mean === null ? [] : (quantiles ?? []);
  return (
    <Panel
      title={column_name}
      lead={<span className="clip mono code-type">{type}</span>}
      actions={
        <>
          {meaning && <Badge tone="accent">{meaning}</Badge>}
          {is_unique && <Badge>unique</Badge>}
        </>
      }
    >
      <Facts
        facts={[
          [
            "Null",
            <span className="row">
              <span className="grow">{nulls === 0 ? "none" : `${count(nulls)} (${percent(nulls / rows)})`}</span>
              {nulls > 0 && <Meter fraction={nulls / rows} tone="warn" />}
            </span>,
          ],
          ["Distinct", count(findings.distinct_values)],
          ["Least", value(min) || null],
          ["Greatest", value(max) || null],
          ["Mean", mean?.toLocaleString("en-US", { maximumSignificantDigits: 7 })],
          ["Quartiles", median && value([lower, median, upper].join(" · "))],
        ]}
      />
      {!is_unique && (
        <Shares title="Most common" rows={rows} shares={findings.top_values?.map((it) => [it.value, it.count])} />
      )}
      <Shares title="Patterns" rows={rows} shares={findings.patterns?.map((it) => [it.pattern, it.count])} />
      {suggestion && (
        <div className="catalog-suggestion row">
          <span className="grow clip" title={suggestion}>
            <SqlText sql={/ (CHECK \(.*)$/s.exec(suggestion)?.[1] ?? suggestion} />
          </span>
          <IconButton
            icon={ShieldPlus}
            label="Open this expectation in the editor"
            onClick={() => openInEditor(`${suggestion};`)}
          />
        </div>
      )}
    </Panel>
  );
}

function Shares({ title, rows, shares }: { title: string; rows: number; shares?: [string, number][] }) {
  if (!shares?.length) return null;
  return (
    <div className="catalog-shares">
      <h3>{title}</h3>
      {shares.slice(0, MOST_VALUES).map(([text, times], index) => (
        <div key={index} className="row">
          <span className="grow">
            <Shown text={text} />
          </span>
          <span className="muted small">{count(times)}</span>
          <Meter fraction={times / rows} />
        </div>
      ))}
    </div>
  );
}

function Shown({ text }: { text: string }) {
  return (
    <span className={`catalog-value clip mono ${text ? "" : "null"}`} title={text}>
      {text || "empty"}
    </span>
  );
}
