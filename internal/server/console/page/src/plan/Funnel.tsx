import { bytes, count, portion, sentence } from "../lib/format";
import { Note } from "../ui/states";
import type { Step } from "./model";

/** Shows how much of each level of its table a scan read. */
export function Funnel({ step: { funnel, skippedBy, notSkipped, hint, bytesRead, bytesCached } }: { step: Step }) {
  // Miniblocks are counted only within the pages that were read.
  const pages = funnel.find(({ name }) => name === "Pages");
  const pagesRead = pages ? pages.read / pages.total : 1;
  const remarks = [
    skippedBy && `Skipped by ${skippedBy}`,
    bytesRead && `${bytes(bytesRead)} from storage`,
    bytesCached && `${bytes(bytesCached)} from the cache`,
  ].filter(Boolean);
  return (
    <div class="funnel">
      <dl aria-label="What the scan read">
        {funnel.map(({ name, read, total }) => (
          <div key={name}>
            <dt>{sentence(name.toLowerCase())}</dt>
            <dd>
              <span class="level" aria-hidden="true">
                {read > 0 && <i style={{ height: portion((read / total) * (name === "Miniblocks" ? pagesRead : 1)) }} />}
              </span>
              <span>
                <b>{count(read)}</b> of {count(total)}
              </span>
            </dd>
          </div>
        ))}
      </dl>
      {remarks.length > 0 && <p class="muted">{remarks.join(" · ")}</p>}
      {(notSkipped ?? hint) && (
        <Note icon="bulb" warns>
          {notSkipped && <p>Nothing was skipped: {notSkipped}</p>}
          {hint && <p>{hint}</p>}
        </Note>
      )}
    </div>
  );
}
