/** The options of `IMPORT` that apply to the file's format, each with what the server has found by itself. */

import { useId } from "react";
import { useQuery } from "../../api/polling";
import { Field } from "../../components/controls";
import { change, setOption, type Draft } from "./draft";
import { Choice, TextInput, type Choices } from "./fields";
import type { Preview } from "./upload";

const TABLES = `
  SELECT name FROM sys.objects WHERE schema = $1 AND kind IN ('table', 'stream') AND has_table_privilege(oid, 'INSERT') ORDER BY name`;

const FORMATS: Choices = Object.entries({
  csv: "CSV",
  xlsx: "Excel",
  json: "JSON",
  xml: "XML",
  parquet: "Parquet",
  fixed: "Fixed width",
});
const ENCODINGS: Choices = [
  "UTF-8",
  "UTF-16LE",
  "windows-1252",
  "windows-1250",
  "windows-1251",
  "ISO-8859-15",
  "Shift_JIS",
  "GBK",
].map((name) => [name, name]);
const DELIMITERS: Choices = Object.entries({ ",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar", " ": "Space" });
const QUOTES: Choices = Object.entries({ '"': "Double", "'": "Single", "": "None" });
const HEADERS: Choices = Object.entries({ true: "Names", false: "Data" });
const DECIMALS: Choices = Object.entries({ ".": "1,234.5", ",": "1.234,5" });
const DATES: Choices = Object.entries({ "DD/MM/YYYY": "Day first", "MM/DD/YYYY": "Month first" });

export function Settings({ draft, schemas, found }: { draft: Draft; schemas: string[]; found: Preview | undefined }) {
  const suggestions = useId();
  const tables = useQuery<{ name: string }>(TABLES, [draft.schema]).data;
  const [{ options }, file] = [draft, found?.files[0]];
  // A file that could not be read at all is most often text.
  const format = options.format ?? file?.format ?? "csv";
  const isOneOf = (...formats: string[]) => formats.includes(format);

  const choice = (name: string, label: string, choices: Choices, unset: string, other?: string) => (
    <Field label={label}>
      <Choice
        label={label}
        unset={unset}
        choices={choices}
        other={other}
        value={options[name]}
        onSet={(value) => setOption(draft, name, value)}
      />
    </Field>
  );
  /** `seen` is how the file was read, which the server chose only if the option is not set. */
  const detected = (name: string, label: string, choices: Choices, seen?: string | null, other?: string) => {
    const text = choices.find(([value]) => value === seen)?.[1] ?? seen;
    return choice(name, label, choices, text && options[name] === undefined ? `${text} (auto)` : "Auto", other);
  };
  const text = (name: string, label: string, placeholder = "Auto") => (
    <Field label={label}>
      <TextInput
        placeholder={placeholder}
        value={options[name] ?? ""}
        onSet={(value) => setOption(draft, name, value || undefined)}
      />
    </Field>
  );
  const isLoading = draft.stage.is === "loading";
  return (
    <div className="import-settings">
      <fieldset disabled={isLoading}>
        <legend>Where it goes</legend>
        <Field label="Schema">
          <select
            aria-label="Schema"
            value={draft.schema}
            onChange={(event) => change({ schema: event.target.value, types: new Map() })}
          >
            {schemas.map((schema) => (
              <option key={schema} value={schema}>
                {schema}
              </option>
            ))}
          </select>
        </Field>
        <Field label="Table">
          <TextInput
            list={suggestions}
            value={draft.name}
            onSet={(name) =>
              name.trim() &&
              change({ name: name.trim(), ...(tables?.some((it) => it.name === name.trim()) && { types: new Map() }) })
            }
          />
        </Field>
        <datalist id={suggestions}>
          {tables?.map(({ name }) => (
            <option key={name} value={name} />
          ))}
        </datalist>
        {found?.table.exists && choice("mode", "Its rows", [["replace", "Replace"]], "Keep")}
        {found?.table.exists && choice("extra_columns", "Columns it lacks", [["ignore", "Leave out"]], "Load nothing")}
        {choice("on_error", "Bad rows", [["reject", "Set aside"]], "Load nothing")}
        {options.on_error === "reject" && text("max_rejects", "At most", "Any number")}
      </fieldset>
      <fieldset disabled={isLoading}>
        <legend>How it reads</legend>
        {detected("format", "Format", FORMATS, file?.format)}
        {isOneOf("csv", "json", "xml", "fixed") &&
          detected("encoding", "Encoding", ENCODINGS, file?.encoding, "ISO-8859-2")}
        {isOneOf("xlsx") &&
          detected(
            "sheet",
            "Sheet",
            (file?.sheets ?? []).map((name) => [name, name]),
            file?.sheet,
          )}
        {isOneOf("csv") && detected("delimiter", "Delimiter", DELIMITERS, file?.delimiter, "One character")}
        {isOneOf("csv") && detected("quote", "Quotes", QUOTES, null, "One character")}
        {isOneOf("csv", "xlsx", "fixed") && detected("header", "First row", HEADERS, file?.header?.toString())}
        {isOneOf("csv", "xlsx", "fixed") && text("skip", "Lines to skip")}
        {isOneOf("json", "xml") && text("record", "Path to the rows")}
        {isOneOf("fixed") && text("widths", "Widths")}
      </fieldset>
      <fieldset disabled={isLoading}>
        <legend>Values</legend>
        {!isOneOf("parquet") && detected("date_format", "Dates", DATES, null, "YYYYMMDD")}
        {!isOneOf("parquet") && detected("decimal", "Numbers", DECIMALS)}
        {!isOneOf("parquet") && text("null", "Text for null")}
        {choice("round", "Too many digits", [["true", "Round"]], "A bad row")}
      </fieldset>
    </div>
  );
}
