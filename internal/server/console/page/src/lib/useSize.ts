import type { RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

/** The room within an element. It keeps its last value while that is hidden. */
export function useSize(element: RefObject<HTMLElement | null>) {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const target = element.current;
    if (!target) return undefined;
    const measure = () => {
      if (target.clientWidth > 0) setSize({ width: target.clientWidth, height: target.clientHeight });
    };
    const observer = new ResizeObserver(measure);
    measure();
    observer.observe(target);
    return () => observer.disconnect();
  }, [element]);
  return size;
}
