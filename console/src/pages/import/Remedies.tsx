import type { ErrorFields } from "../../api/request";
import { Button } from "../../components/controls";
import { setOption, type Draft } from "./draft";
import type { Preview } from "./upload";

/** The usual ways out of what stops a load. The server's hints name options of SQL, and these set them. */
export function Remedies({ draft, found, fault }: { draft: Draft; found: Preview; fault: ErrorFields }) {
  const lacksColumns = found.columns.some(({ target }) => target === null);
  const asksForDates = Boolean(fault.hint?.includes("date_format"));
  // Class 23 is a broken constraint, which only a load finds.
  const hasBadRows = found.rows_bad > 0 || fault.code.startsWith("23");
  const remedies = (
    [
      [asksForDates, "Dates are day first", "date_format", "DD/MM/YYYY"],
      [asksForDates, "Dates are month first", "date_format", "MM/DD/YYYY"],
      [lacksColumns, "Leave out what the table lacks", "extra_columns", "ignore"],
      [hasBadRows, "Set bad rows aside", "on_error", "reject"],
    ] as const
  ).filter(([applies, , option]) => applies && draft.options[option] === undefined);
  if (remedies.length === 0) return null;
  return (
    <div className="object-bar">
      {remedies.map(([, label, option, value]) => (
        <Button key={label} onClick={() => setOption(draft, option, value)}>
          {label}
        </Button>
      ))}
    </div>
  );
}
