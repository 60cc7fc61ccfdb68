/** Buttons, fields and badges. */

import { Search, type LucideIcon } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";

export type Tone = "plain" | "good" | "warn" | "bad" | "accent";

/** The name of the key that shortcuts are held with. */
export const MOD = /Mac|iPhone|iPad/.test(navigator.userAgent) ? "⌘" : "Ctrl";

type ButtonProps = ComponentProps<"button"> & { icon?: LucideIcon; variant?: "primary" | "danger" | "quiet" };

export function Button({ icon: Icon, variant, className = "", children, ...rest }: ButtonProps) {
  return (
    <button type="button" className={`button ${variant ?? ""} ${className}`} {...rest}>
      {Icon && <Icon size={15} />}
      {children}
    </button>
  );
}

export function IconButton({ label, className = "", ...rest }: ButtonProps & { icon: LucideIcon; label: string }) {
  return <Button variant="quiet" className={`icon ${className}`} aria-label={label} title={label} {...rest} />;
}

/** A label above its input or select. */
export function Field({ label, children }: { label: string; children: ReactNode }) {
  return (
    <label className="field">
      <span>{label}</span>
      {children}
    </label>
  );
}

export function SearchBox({
  label,
  value,
  onChange,
}: {
  label: string;
  value: string;
  onChange: (text: string) => void;
}) {
  return (
    <div className="search">
      <Search size={14} />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        value={value}
        onChange={(event) => onChange(event.target.value)}
      />
    </div>
  );
}

export function Badge({ tone = "plain", dot, children }: { tone?: Tone; dot?: boolean; children: ReactNode }) {
  return <span className={`badge ${tone} ${dot ? "dotted" : ""}`}>{children}</span>;
}

const STATE_TONES = new Map<string, Tone>([
  ["running", "good"],
  ["succeeded", "good"],
  ["paused", "warn"],
  ["failed", "bad"],
]);

export function toneOf(state: string): Tone {
  return STATE_TONES.get(state) ?? "plain";
}

/** The `state` of a system view's row. */
export function StateBadge({ state }: { state: string }) {
  return (
    <Badge tone={toneOf(state)} dot>
      {state}
    </Badge>
  );
}
