import { useId, useState } from "preact/hooks";
import { Select } from "../ui/Select";

interface Option {
  /** As read_csv's argument. */
  name: string;
  /** As the messages call it, if that is not the name with dashes. */
  flag?: string;
  label: string;
  /** A text with an example, one of some values, or else a switch. */
  example?: string;
  values?: string[];
}

const options: Option[] = [
  { name: "delimiter", label: "Delimiter", example: "; or tab" },
  { name: "header", label: "Line of the header", example: "1" },
  { name: "encoding", label: "Encoding", example: "windows-1252" },
  { name: "date_order", label: "Date order", values: ["dmy", "mdy", "ymd"] },
  { name: "decimal_mark", flag: "decimal", label: "Decimal mark", values: ["point", "comma"] },
  { name: "nulls", flag: "null", label: "Values that are NULL", example: "?, n/a" },
  { name: "skip_rows", label: "Rows to skip at the top", example: "0" },
  { name: "skip_footer", label: "Rows to skip at the end", example: "0" },
  { name: "sheet", label: "Sheet", example: "name or number" },
  { name: "no_header", label: "No header" },
  { name: "row_names", label: "Header is one short" },
  { name: "no_quotes", label: "Quotes are text" },
  { name: "quotes", label: "Quotes as in COPY" },
  { name: "backslash", label: "Backslash escapes" },
  { name: "pad_rows", label: "Pad short rows" },
  { name: "keep_spaces", label: "Keep spaces" },
  { name: "keep_empty_rows", label: "Keep empty rows" },
  { name: "round", label: "Round to fit" },
];

const flagOf = ({ name, flag }: Option) => `--${flag ?? name.replaceAll("_", "-")}`;

interface Props {
  values: Record<string, string>;
  onChange: (values: Record<string, string>) => void;
}

function Control({ option, values, onChange }: Props & { option: Option }) {
  const id = useId();
  const value = values[option.name] ?? "";
  const set = (text: string) => onChange({ ...values, [option.name]: text });
  const isSwitch = !option.example && !option.values;
  return (
    <div class={isSwitch ? "option switch" : "option"}>
      {isSwitch && (
        <input
          id={id}
          type="checkbox"
          checked={Boolean(value)}
          onChange={(event) => set(event.currentTarget.checked ? "true" : "")}
        />
      )}
      {option.values ? (
        <Select
          label={option.label}
          value={value}
          choices={[["", "inferred"], ...option.values.map((each) => [each, each] as const)]}
          onChange={set}
        />
      ) : (
        <label for={id}>{option.label}</label>
      )}
      {option.example && (
        <input
          id={id}
          value={value}
          placeholder={option.example}
          spellcheck={false}
          onInput={(event) => set(event.currentTarget.value)}
        />
      )}
      <code>{flagOf(option)}</code>
    </div>
  );
}

/** The importer's messages name flags. Each that they have named stays in view, and the rest are folded away. */
export function Options({ messages, ...props }: Props & { messages: string[] }) {
  const [named, setNamed] = useState<string[]>([]);
  const fresh = messages.flatMap((message) => message.match(/--[a-z-]+/g) ?? []).filter((flag) => !named.includes(flag));
  if (fresh.length) setNamed([...named, ...fresh]);
  const pertinent = options.filter((option) => named.includes(flagOf(option)));
  const others = options.filter((option) => !pertinent.includes(option));
  const set = others.filter(({ name }) => props.values[name]);
  const controls = (list: Option[]) => (
    <div class="options">
      {list.map((option) => (
        <Control key={option.name} option={option} {...props} />
      ))}
    </div>
  );
  return (
    <>
      {pertinent.length > 0 && controls(pertinent)}
      <details>
        <summary>
          How to read the file{" "}
          {set.length > 0 && (
            <code class="muted">
              {set.map((option) => `${flagOf(option)} ${props.values[option.name]}`.replace(/ true$/, "")).join(" ")}
            </code>
          )}
        </summary>
        {controls(others)}
      </details>
    </>
  );
}
