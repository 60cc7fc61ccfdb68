/** Fields that give their value when it is whole, and not at each key, since each value sends the file. */

import { useState, type ComponentProps } from "react";

export type Choices = readonly (readonly [value: string, label: string])[];

type TextProps = Omit<ComponentProps<"input">, "value"> & { value: string; onSet: (value: string) => void };

/** It gives its text at Enter, or when it loses the focus. */
export function TextInput({ value, onSet, ...rest }: TextProps) {
  const [typed, setTyped] = useState<string | null>(null);
  function commit() {
    if (typed !== null && typed !== value) onSet(typed);
    setTyped(null);
  }
  return (
    <input
      value={typed ?? value}
      spellCheck={false}
      onChange={(event) => setTyped(event.target.value)}
      onBlur={commit}
      onKeyDown={(event) => event.key === "Enter" && commit()}
      {...rest}
    />
  );
}

interface ChoiceProps {
  label: string;
  /** What no value means. */
  unset: string;
  choices: Choices;
  value: string | undefined;
  onSet: (value: string | undefined) => void;
  /** An example of a value that is not among the choices. Without one, there is no way to give such a value. */
  other?: string;
}

export function Choice({ label, unset, choices, value, onSet, other }: ChoiceProps) {
  const [wantsOther, setWantsOther] = useState(false);
  const place = choices.findIndex(([known]) => known === value);
  const isOther = other !== undefined && (wantsOther || (value !== undefined && place < 0));
  function choose(chosen: string) {
    setWantsOther(chosen === "other");
    if (chosen !== "other") onSet(choices[Number(chosen)]?.[0]);
  }
  return (
    <>
      <select aria-label={label} value={isOther ? "other" : place} onChange={(event) => choose(event.target.value)}>
        <option value={-1}>{unset}</option>
        {choices.map(([known, text], index) => (
          <option key={known} value={index}>
            {text}
          </option>
        ))}
        {other !== undefined && <option value="other">Other…</option>}
      </select>
      {isOther && (
        <TextInput
          aria-label={`Other ${label.toLowerCase()}`}
          placeholder={other}
          value={value ?? ""}
          onSet={(text) => onSet(text || undefined)}
        />
      )}
    </>
  );
}
