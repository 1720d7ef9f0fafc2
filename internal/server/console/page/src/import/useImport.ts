import { useEffect, useRef, useState } from "preact/hooks";
import { aside } from "../api/aside";
import { reportOf, type Outcome, type Preview, type Progress, type Report, type ServerEvent } from "../api/events";
import { loadCatalog } from "../schema/catalog";
import { noChoices, requestFor } from "./choices";
import { uploadAll } from "./files";

interface State {
  /** What is under way, if anything. */
  step?: "upload" | "preview" | "load";
  progress?: Progress;
  preview?: Preview;
  /** Every column that a preview has shown, so that one that is left out can be taken in again. */
  known: string[];
  notes: string[];
  problem?: Report;
  loaded?: Outcome;
}

/** Reading a file again waits for a pause in the typing. */
const pause = 350;

/** Uploads files, previews them after each change of the choices, and loads them when told to. */
export function useImport(files: File[]) {
  const [ids, setIDs] = useState<string[] | undefined>(undefined);
  const [choices, setChoices] = useState(noChoices);
  const [state, setState] = useState<State>({ step: "upload", known: [], notes: [] });
  const current = useRef<AbortController | undefined>(undefined);
  const actions = useRef({
    update: (change: Partial<State>) => setState((before) => ({ ...before, ...change })),
    async run(step: "preview" | "load", body: string) {
      const stop = (current.current = new AbortController());
      const notes: string[] = [];
      let preview: Preview | undefined;
      let loaded: Outcome | undefined;
      actions.update({ step, progress: undefined });
      const take = (event: ServerEvent) => {
        if (event.progress && !stop.signal.aborted) actions.update({ progress: event.progress });
        if (event.notice) notes.push(event.notice.message);
        preview ??= event.preview;
        loaded ??= event.done;
      };
      const problem = await aside({ path: step, body, take, signal: stop.signal }).then(() => undefined, reportOf);
      if (step === "load") void loadCatalog();
      if (stop.signal.aborted) return;
      const names = preview?.columns.map(({ name }) => name);
      const { skip_columns: skipped } = (JSON.parse(body) as { options: { skip_columns: string[] } }).options;
      setState((before) => {
        const kept = before.known.filter((name) => names?.includes(name) || skipped.includes(name));
        const known = names?.length ? [...new Set([...kept, ...names])] : before.known;
        // After a failure the columns stay, since one of them may be what to correct.
        const stale =
          step === "load" ? before.preview : before.preview && { ...before.preview, sample: [], definition: undefined };
        return { known, notes, problem, loaded, preview: names?.length ? preview : stale };
      });
    },
  }).current;

  useEffect(() => {
    const stop = new AbortController();
    uploadAll(files, stop.signal, (done, total) => actions.update({ progress: { task: "uploading", done, total } })).then(
      (receipts) => {
        setChoices({ ...noChoices, table: receipts[0]?.table || "imported" });
        setIDs(receipts.map(({ id }) => id));
      },
      (thrown: unknown) => actions.update({ step: undefined, problem: reportOf(thrown) }),
    );
    return () => stop.abort();
  }, [files, actions]);

  const body = ids && requestFor(ids, choices);
  useEffect(() => {
    if (!body) return undefined;
    actions.update({ step: "preview", progress: undefined });
    const timer = setTimeout(() => actions.run("preview", body), current.current ? pause : 0);
    return () => {
      clearTimeout(timer);
      current.current?.abort();
    };
  }, [body, actions]);

  return { ...state, isUploaded: Boolean(ids), choices, setChoices, load: () => body && actions.run("load", body) };
}
