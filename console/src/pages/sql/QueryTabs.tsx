import { Plus, X } from "lucide-react";
import { IconButton } from "../../components/controls";
import { Tabs } from "../../components/Tabs";
import { useStore, type Store } from "../../values/store";
import { forget } from "./runs";
import type { Drafts } from "./saved";

/** Opens a tab, and returns its id. */
export function addTab(drafts: Store<Drafts>, sql: string): number {
  const { tabs } = drafts.get();
  const id = Math.max(0, ...tabs.map((tab) => tab.id)) + 1;
  drafts.set({ current: id, tabs: [...tabs, { id, sql }] });
  return id;
}

export function QueryTabs({ drafts, current }: { drafts: Store<Drafts>; current: number }) {
  const { tabs } = useStore(drafts);
  function close() {
    const rest = tabs.filter(({ id }) => id !== current);
    forget(current);
    drafts.set({ current: (rest.findLast(({ id }) => id < current) ?? rest[0])?.id ?? 1, tabs: rest });
  }
  return (
    <div className="row grow sql-tabs">
      <Tabs
        label="Queries"
        tabs={tabs.map(({ id }) => ({ id, label: `Query ${id}` }))}
        current={current}
        onChange={(id) => drafts.set({ current: id, tabs })}
      />
      <IconButton icon={Plus} label="New query" onClick={() => addTab(drafts, "")} />
      {tabs.length > 1 && <IconButton icon={X} label={`Close query ${current}`} onClick={close} />}
    </div>
  );
}
