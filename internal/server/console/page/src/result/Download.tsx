import { useState } from "preact/hooks";
import { canceled, reportOf, type Report, type ServerEvent } from "../api/events";
import { inSession } from "../api/session";
import { bytes, plural } from "../lib/format";
import { Icon } from "../ui/Icon";
import { Note, Problem, Spinner } from "../ui/states";
import { isBusy, occupy, type Result } from "./run";

export interface DownloadState {
  bytes?: number;
  rows?: string;
  problem?: Report;
}

export function useDownload() {
  const [state, setState] = useState<DownloadState | undefined>(undefined);
  function take({ file, progress, done }: ServerEvent) {
    if (file) Object.assign(document.createElement("a"), { href: file, download: "" }).click();
    if (progress) setState({ bytes: progress.done });
    if (done) setState({ rows: /\d+$/.exec(done.tag)?.[0] });
  }
  const start = (sql: string, format: string) =>
    occupy(async (signal) => {
      setState({ bytes: 0 });
      await inSession({ path: "download", body: sql, parameters: { format }, take, signal }).catch((thrown: unknown) =>
        setState({ problem: reportOf(thrown) }),
      );
    });
  return { state, start };
}

export function DownloadButtons({ result, start }: { result: Result; start: (sql: string, format: string) => void }) {
  const isQuery = result.outcome?.isQuery;
  const title = isQuery
    ? "Run the query again, and save all its rows"
    : "A download runs the statement again, so it is for queries only";
  return (
    <span class="downloads" title={title}>
      {["CSV", "Parquet"].map((format) => (
        <button
          key={format}
          type="button"
          class="quiet"
          aria-label={`Download ${format}`}
          disabled={!isQuery || isBusy.value}
          onClick={() => start(result.sql, format.toLowerCase())}
        >
          <Icon name="download" /> {format}
        </button>
      ))}
    </span>
  );
}

export function DownloadStatus({ state: { problem, rows, bytes: sent = 0 } }: { state: DownloadState }) {
  if (problem?.code === canceled) return <Note>The download was stopped, and no whole file was saved.</Note>;
  if (problem) return <Problem report={{ ...problem, where: "The download failed, and no whole file was saved." }} />;
  return (
    <Note icon={rows ? "check" : "download"}>
      <span role="status">
        {rows ? (
          `Downloaded ${plural(rows, "row")}.`
        ) : (
          <>
            Downloading… {bytes(sent)} <Spinner />
          </>
        )}
      </span>
    </Note>
  );
}
