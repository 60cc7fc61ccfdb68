import type { LucideIcon } from "lucide-react";
import type { KeyboardEvent } from "react";
import { compact } from "../values/format";

export interface Tab<Id> {
  id: Id;
  label: string;
  icon?: LucideIcon;
  count?: number;
}

interface Props<Id> {
  label: string;
  tabs: readonly Tab<Id>[];
  current: Id;
  onChange: (id: Id) => void;
}

/** A row of tabs. The arrow keys move between them. */
export function Tabs<Id extends string | number>({ label, tabs, current, onChange }: Props<Id>) {
  function onKeyDown(event: KeyboardEvent) {
    const step = event.key === "ArrowRight" ? 1 : event.key === "ArrowLeft" ? tabs.length - 1 : 0;
    const index = (tabs.findIndex(({ id }) => id === current) + step) % tabs.length;
    const next = tabs[index];
    if (step === 0 || !next) return;
    onChange(next.id);
    event.currentTarget.querySelectorAll("button")[index]?.focus();
  }
  return (
    <div className="tabs" role="tablist" aria-label={label} onKeyDown={onKeyDown}>
      {tabs.map(({ id, label, icon: Icon, count }) => (
        <button
          key={id}
          type="button"
          role="tab"
          aria-selected={id === current}
          tabIndex={id === current ? 0 : -1}
          onClick={() => onChange(id)}
        >
          {Icon && <Icon size={14} className="wide-only" />}
          {label}
          {count !== undefined && <span className="tab-count">{compact(count)}</span>}
        </button>
      ))}
    </div>
  );
}
