import { useEffect, useState } from "preact/hooks";
import { px } from "../lib/format";
import { stored } from "../lib/storage";

interface Props {
  /** The CSS variable that it sets. */
  name: string;
  label: string;
  orientation: "horizontal" | "vertical";
  initial: number;
  least: number;
  most: number;
}

/** Follows a drag that starts with an event, and gives how far it has gone. */
export function drag(start: PointerEvent, move: (right: number, down: number) => void) {
  const handle = start.currentTarget as HTMLElement;
  start.preventDefault();
  handle.setPointerCapture(start.pointerId);
  handle.onpointermove = (event) => move(event.clientX - start.clientX, event.clientY - start.clientY);
  handle.onlostpointercapture = () => (handle.onpointermove = null);
}

/** Sizes the pane before it. */
export function Splitter({ name, label, orientation, initial, least, most }: Props) {
  const [size, setSize] = useState(() => stored("local", name, initial).get());
  const resize = (to: number) => setSize(Math.round(Math.min(most, Math.max(least, to))));
  useEffect(() => {
    document.documentElement.style.setProperty(`--${name}`, px(size));
    stored("local", name, size).set(size);
  }, [name, size]);
  return (
    <div
      class={`splitter ${orientation}`}
      role="separator"
      tabIndex={0}
      aria-label={label}
      aria-orientation={orientation}
      aria-valuenow={size}
      aria-valuemin={least}
      aria-valuemax={most}
      onPointerDown={(event) => drag(event, (right, down) => resize(size + (orientation === "vertical" ? right : down)))}
      onKeyDown={({ key }) => resize(size + ({ ArrowLeft: -24, ArrowUp: -24, ArrowRight: 24, ArrowDown: 24 }[key] ?? 0))}
    />
  );
}
