/** Chooses the matcher whose doubts are to be decided. */

import { GitMerge } from "lucide-react";
import { Code } from "../../components/Code";
import { Empty } from "../../components/states";
import { labelOf, type DatabaseObject } from "../../objects/objects";
import { navigate } from "../../shell/route";
import { Queue } from "./Queue";

export function Matches({ objects, path: [schema, name] }: { objects: DatabaseObject[]; path: string[] }) {
  const matchers = objects.filter(({ kind }) => kind === "matcher");
  const matcher = matchers.find((it) => it.schema === schema && it.name === name) ?? matchers[0];
  if (!matcher) {
    return (
      <Empty icon={GitMerge} title="There are no matchers that you may read">
        <p>
          A matcher finds the rows that stand for the same person or thing. The pairs that it is unsure of wait here.
        </p>
        <Code sql="CREATE MATCHER same_customer ON customers;" />
      </Empty>
    );
  }
  function choose(index: number) {
    const next = matchers[index];
    if (next) navigate("quality", "matches", next.schema, next.name);
  }
  return (
    <Queue key={matcher.oid} matcher={matcher}>
      <select aria-label="Matcher" value={matcher.oid} onChange={(event) => choose(event.target.selectedIndex)}>
        {matchers.map((it) => (
          <option key={it.oid} value={it.oid}>
            {labelOf(it)}
          </option>
        ))}
      </select>
    </Queue>
  );
}
