import { modifier } from "../editor/keys";
import { firstRowsOf, relations } from "../schema/catalog";
import { Code } from "../ui/Code";
import { runInEditor } from "./run";

const shortcuts = {
  "Run everything, or the selection": [modifier, "Enter"],
  "Run the statement at the cursor": [modifier, "Shift", "Enter"],
  "Explain that statement": [modifier, "E"],
  "Complete a name": ["Ctrl", "Space"],
};

export function Welcome() {
  const largest = relations.value?.filter((table) => !table.isSystem && table.isReadable).toSorted((a, b) => b.rows - a.rows)[0];
  const example = largest ? firstRowsOf(largest) : "SELECT n, sin(n / 8.0) FROM generate_series(1, 100) n;";
  return (
    <div class="welcome">
      {relations.value && (
        <>
          <p class="muted">Results appear here. To begin, try</p>
          <button type="button" onClick={() => runInEditor(example)}>
            <Code sql={example} />
          </button>
          <dl>
            {Object.entries(shortcuts).map(([action, keys]) => (
              <div key={action}>
                <dt>{action}</dt>
                <dd>
                  {keys.map((key) => (
                    <kbd key={key}>{key}</kbd>
                  ))}
                </dd>
              </div>
            ))}
          </dl>
        </>
      )}
    </div>
  );
}
