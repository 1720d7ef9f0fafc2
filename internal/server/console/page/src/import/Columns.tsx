import type { Preview } from "../api/events";
import { CellText } from "../grid/Grid";
import { shortType } from "../schema/branches";
import type { Choices } from "./choices";

const usualTypes =
  "text bigint integer smallint numeric numeric(18,2) float8 boolean date timestamp timestamptz time interval uuid jsonb inet".split(
    " ",
  );

interface Props {
  preview: Preview;
  known: string[];
  choices: Choices;
  onChange: (choices: Choices) => void;
}

/** The first rows, under headings in which each column can be renamed, given another type, or left out. */
export function Columns({ preview: { columns, sample, exists, definition }, known, choices, onChange }: Props) {
  const { names, types, skipped } = choices;
  const shown = known.map((name) => {
    const at = columns.findIndex((column) => column.name === name);
    return {
      name,
      at,
      inferred: shortType(columns[at]?.type ?? ""),
      isNumber: columns[at]?.category === "N",
      isSkipped: skipped.has(name),
    };
  });
  const toggle = (name: string) =>
    new Set(skipped.has(name) ? [...skipped].filter((other) => other !== name) : [...skipped, name]);
  return (
    <div class="listing preview" role="group" aria-label="Preview" tabIndex={0}>
      <table>
        <thead>
          <tr>
            {shown.map(({ name, inferred, isSkipped }) => {
              const type = types.get(name) ?? inferred;
              return (
                <th key={name} scope="col">
                  <span class="unseen">{name}</span>
                  <div>
                    <input
                      type="checkbox"
                      aria-label={`Include ${name}`}
                      checked={!isSkipped}
                      onChange={() => onChange({ ...choices, skipped: toggle(name) })}
                    />
                    <input
                      aria-label={`Name of ${name}`}
                      value={names.get(name) ?? name}
                      size={Math.max(8, name.length)}
                      disabled={exists || isSkipped}
                      spellcheck={false}
                      onInput={(event) => onChange({ ...choices, names: new Map(names).set(name, event.currentTarget.value) })}
                    />
                  </div>
                  <select
                    aria-label={`Type of ${name}`}
                    value={type}
                    disabled={exists || isSkipped}
                    onChange={(event) => onChange({ ...choices, types: new Map(types).set(name, event.currentTarget.value) })}
                  >
                    {[...new Set([type, ...usualTypes])].map((each) => (
                      <option key={each} value={each}>
                        {each || (isSkipped ? "left out" : "choose a type")}
                      </option>
                    ))}
                    {types.get(name) && <option value="">as inferred</option>}
                  </select>
                </th>
              );
            })}
          </tr>
        </thead>
        <tbody>
          {sample.map((row, i) => (
            <tr key={i}>
              {shown.map(({ name, at, isNumber, isSkipped }) => (
                <td key={name} class={isNumber ? "value number" : "value"}>
                  {!isSkipped && <CellText cell={row[at]} />}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {!sample.length && (
        <p class="muted">
          {definition || exists ? "There are no rows to show." : "The first rows appear once the file can be read."}
        </p>
      )}
    </div>
  );
}
