import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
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

type SetState = (change: (before: State) => State) => void;

/** Previews or loads the files, and records how that goes, unless it is stopped. */
async function perform(
  step: "preview" | "load",
  body: string,
  skipped: ReadonlySet<string>,
  stop: AbortSignal,
  setState: SetState,
) {
  const notes: string[] = [];
  let preview: Preview | undefined;
  let loaded: Outcome | undefined;
  function take({ progress, notice, ...event }: ServerEvent) {
    if (progress && !stop.aborted) setState((before) => ({ ...before, progress }));
    if (notice) notes.push(notice.message);
    preview ??= event.preview;
    loaded ??= event.done;
  }
  const problem = await aside({ path: step, body, take, signal: stop }).then(() => undefined, reportOf);
  if (step === "load") void loadCatalog();
  if (stop.aborted) return;
  const names = preview?.columns.map(({ name }) => name) ?? [];
  setState((before) => {
    const ended = { ...before, step: undefined, progress: undefined, notes, problem, loaded };
    if (step === "load") return ended;
    // After a failure the columns stay, since one of them may be what to correct.
    if (!names.length) return { ...ended, preview: before.preview && { ...before.preview, sample: [], definition: undefined } };
    const kept = before.known.filter((name) => names.includes(name) || skipped.has(name));
    return { ...ended, preview, known: [...new Set([...kept, ...names])] };
  });
}

/** Uploads files, previews them after each change of the choices, and loads them when told to. */
export function useImport(files: File[]) {
  const [ids, setIDs] = useState<string[] | undefined>(undefined);
  const [choices, setChoices] = useState(noChoices);
  const [state, setState] = useState<State>({ step: "upload", known: [], notes: [] });
  // It stops what was begun for the present choices.
  const stopRef = useRef<AbortController | undefined>(undefined);
  const begin = (step: State["step"]) => setState((before) => ({ ...before, step, progress: undefined }));

  useEffect(() => {
    const stop = new AbortController();
    const onProgress = (done: number, total: number) =>
      setState((before) => ({ ...before, progress: { task: "uploading", done, total } }));
    uploadAll(files, stop.signal, onProgress).then(
      (receipts) => {
        setChoices({ ...noChoices, table: receipts[0]?.table || "imported" });
        setIDs(receipts.map(({ id }) => id));
      },
      (thrown: unknown) => setState((before) => ({ ...before, step: undefined, problem: reportOf(thrown) })),
    );
    return () => stop.abort();
  }, [files]);

  const body = ids && requestFor(ids, choices);
  const { skipped } = choices;
  // It runs before the next paint, so that Load is never offered for choices that have not been previewed.
  useLayoutEffect(() => {
    if (!body) return undefined;
    const delay = stopRef.current ? pause : 0;
    const stop = (stopRef.current = new AbortController());
    begin("preview");
    const timer = setTimeout(() => perform("preview", body, skipped, stop.signal, setState), delay);
    return () => {
      clearTimeout(timer);
      stop.abort();
    };
  }, [body, skipped]);

  function load() {
    begin("load");
    if (body && stopRef.current) void perform("load", body, skipped, stopRef.current.signal, setState);
  }
  return { ...state, isUploaded: Boolean(ids), choices, setChoices, load };
}
