import { useEffect, useRef, useState } from "preact/hooks";
import { reportOf, type Report } from "../api/events";

export interface Loaded<T> {
  value?: T;
  problem?: Report;
  reload: () => void;
}

/** Loads a value, and again each time that the key changes. With an interval it also does so while the page is in view. */
export function useLoad<T>(load: (signal: AbortSignal) => Promise<T>, key: unknown, interval?: number): Loaded<T> {
  const [state, setState] = useState<Omit<Loaded<T>, "reload">>({});
  const [round, setRound] = useState(0);
  const loadRef = useRef(load);
  useEffect(() => void (loadRef.current = load));
  useEffect(() => {
    const stop = new AbortController();
    let timer: number | undefined;
    const step = async (isFirst: boolean) => {
      if (isFirst || !document.hidden) {
        const next = await loadRef.current(stop.signal).then(
          (value) => ({ value, problem: undefined }),
          (thrown: unknown) => ({ problem: reportOf(thrown) }),
        );
        if (stop.signal.aborted) return;
        setState((before) => ({ ...before, ...next }));
      }
      if (interval) timer = window.setTimeout(step, interval, false);
    };
    void step(true);
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [key, round, interval]);
  return { ...state, reload: () => setRound((n) => n + 1) };
}
