import { useId } from "preact/hooks";

interface Props<Value> {
  label: string;
  hidesLabel?: boolean;
  value: Value;
  /** Each value, with its text. */
  choices: readonly (readonly [Value, string])[];
  disabled?: boolean;
  onChange: (value: Value) => void;
}

export function Select<Value extends string | number>({ label, hidesLabel, value, choices, disabled, onChange }: Props<Value>) {
  const id = useId();
  return (
    <span class="select">
      <label for={id} class={hidesLabel ? "unseen" : undefined}>
        {label}
      </label>
      <select
        id={id}
        value={value}
        disabled={disabled}
        onChange={({ currentTarget }) => onChange(choices[currentTarget.selectedIndex]?.[0] ?? value)}
      >
        {choices.map(([choice, text]) => (
          <option key={choice} value={choice}>
            {text}
          </option>
        ))}
      </select>
    </span>
  );
}
