/** Figures as people read them. Each gives a dash for a missing one. */

import { parseTime } from "./result";

type Figure = number | null | undefined;

const MISSING = "–";
const whole = new Intl.NumberFormat("en-US");
const short = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });
const threeDigits = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

/** 1,234,567 */
export function count(figure: Figure): string {
  return figure == null ? MISSING : whole.format(figure);
}

/** 1.23M */
export function compact(figure: Figure): string {
  return figure == null ? MISSING : short.format(figure);
}

/** "1 row", "2,000 rows" */
export function plural(figure: number, one: string, many = `${one}s`): string {
  return `${count(figure)} ${figure === 1 ? one : many}`;
}

/** 12.3%, of a fraction. */
export function percent(fraction: Figure): string {
  return fraction == null || Number.isNaN(fraction) ? MISSING : `${threeDigits.format(fraction * 100)}%`;
}

export function bytes(figure: Figure): string {
  if (figure == null) return MISSING;
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(units.length - 1, Math.max(0, Math.floor(Math.log2(Math.abs(figure) * 1.024) / 10)));
  return `${threeDigits.format(figure / 1024 ** power)} ${units[power] ?? ""}`;
}

export function duration(milliseconds: Figure): string {
  if (milliseconds == null) return MISSING;
  if (milliseconds === 0) return "0 ms";
  if (milliseconds < 1) return `${threeDigits.format(milliseconds * 1000)} µs`;
  if (milliseconds < 1000) return `${threeDigits.format(milliseconds)} ms`;
  const seconds = Math.floor(milliseconds / 1000);
  if (seconds < 60) return `${threeDigits.format(milliseconds / 1000)} s`;
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  if (hours === 0) return `${minutes} min ${seconds % 60} s`;
  return hours < 48 ? `${hours} h ${minutes % 60} min` : `${Math.floor(hours / 24)} days`;
}

/** "5 min ago" or "in 2 h", of a timestamp or of milliseconds since 1970. */
export function ago(time: string | Figure): string {
  const seconds = time == null ? NaN : (Date.now() - (typeof time === "string" ? parseTime(time) : time)) / 1000;
  if (Number.isNaN(seconds)) return MISSING;
  const size = Math.abs(seconds);
  if (size < 5) return "just now";
  const [unit, length] =
    size < 60 ? ["s", 1] : size < 3600 ? ["min", 60] : size < 172800 ? ["h", 3600] : ["days", 86400];
  const span = `${Math.floor(size / length)} ${unit}`;
  return seconds > 0 ? `${span} ago` : `in ${span}`;
}

/** 2026-01-02 03:04:05, in the browser's time zone. */
export function moment(time: string | Figure): string {
  const date = new Date(time == null ? NaN : typeof time === "string" ? parseTime(time) : time);
  return Number.isNaN(date.getTime()) ? MISSING : date.toLocaleString("sv-SE");
}
