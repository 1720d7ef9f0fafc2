import type { ComponentChildren } from "preact";

interface Props<Name> {
  /** The panel that the tabs control has this id. */
  panel: string;
  label: string;
  names: readonly Name[];
  current: Name;
  onChange: (name: Name) => void;
  badges?: Partial<Record<Name & string, ComponentChildren>>;
}

export function Tabs<Name extends string>({ panel, label, names, current, onChange, badges }: Props<Name>) {
  const step = (event: KeyboardEvent, from: number) => {
    const by = { ArrowLeft: names.length - 1, ArrowRight: 1 }[event.key];
    if (!by) return;
    const next = (event.currentTarget as HTMLElement).parentElement?.children[(from + by) % names.length] as HTMLElement;
    next.focus();
    next.click();
  };
  return (
    <div class="tabs" role="tablist" aria-label={label}>
      {names.map((name, i) => (
        <button
          key={name}
          type="button"
          role="tab"
          aria-controls={panel}
          aria-selected={name === current}
          tabIndex={name === current ? 0 : -1}
          onClick={() => onChange(name)}
          onKeyDown={(event) => step(event, i)}
        >
          {name}
          {badges?.[name] ? <span class="badge">{badges[name]}</span> : null}
        </button>
      ))}
    </div>
  );
}
