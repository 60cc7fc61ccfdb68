import type { Tone } from "../components/controls";
import "./objects.css";

/** A bar that is filled to a fraction. The figure stands beside it as text. */
export function Meter({ fraction, tone = "accent" }: { fraction: number; tone?: Exclude<Tone, "plain"> }) {
  const width = fraction > 0 ? `max(2px, ${Math.min(1, fraction) * 100}%)` : 0;
  return (
    <span className="object-meter" aria-hidden>
      <i style={{ width, background: `var(--${tone})` }} />
    </span>
  );
}
