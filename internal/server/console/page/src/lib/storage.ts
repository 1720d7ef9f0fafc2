/** A value that the browser keeps, for one tab or for good. Where it may not, or has no room, the value is forgotten. */
export function stored<T>(scope: "session" | "local", name: string, fallback: T) {
  const area = () => (scope === "session" ? sessionStorage : localStorage);
  const key = `winnow.${name}`;
  return {
    get(): T {
      try {
        return (JSON.parse(area().getItem(key) ?? "null") as T | null) ?? fallback;
      } catch {
        return fallback;
      }
    },
    set(value: T) {
      try {
        area().setItem(key, JSON.stringify(value));
      } catch {
        // The page works without it.
      }
    },
  };
}
