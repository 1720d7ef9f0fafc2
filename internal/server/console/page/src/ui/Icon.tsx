const shapes = {
  play: "M5 3.2v9.6l7.8-4.8z",
  stop: "M4 4h8v8H4z",
  chevron: "M6.5 4.5 10 8l-3.5 3.5",
  close: "m4 4 8 8m0-8-8 8",
  check: "m3.5 8.5 3 3 6-7",
  table: "M2.5 3h11v10h-11zm0 3.5h11M6.5 6.5V13",
  view: "M1.5 8C3 5 5.3 3.7 8 3.7S13 5 14.5 8C13 11 10.7 12.3 8 12.3S3 11 1.5 8zM6.3 8a1.7 1.7 0 1 0 3.4 0 1.7 1.7 0 0 0-3.4 0",
  folder: "M2 3.5h4l1.5 2H14v7H2z",
  plan: "M6 2h4v3H6zM2 11h4v3H2zm8 0h4v3h-4zM8 5v3m-4 3V8h8v3",
  chart: "M3 13V8m3.3 5V3m3.4 10V6M13 13v-3",
  download: "M8 2.5V10M5 7l3 3 3-3M3 13h10",
  upload: "M8 10V2.5m-3 3 3-3 3 3M3 13h10",
  refresh: "M13 8a5 5 0 1 1-1.7-3.8L13 5.7m0-3v3h-3",
  search: "M2.5 7a4.5 4.5 0 1 0 9 0 4.5 4.5 0 0 0-9 0m7.8 3.3 3.2 3.2",
  clock: "M2 8a6 6 0 1 0 12 0A6 6 0 0 0 2 8m6-3.2V8l2.2 1.4",
  info: "M2 8a6 6 0 1 0 12 0A6 6 0 0 0 2 8m6-.5V11m0-6v.1",
  alert: "M8 2.3 14.3 13H1.7zm0 4.2v3m0 1.8v.1",
  bulb: "M6.3 14h3.4M6 11.5C6 9.7 3.8 9 3.8 6.2a4.2 4.2 0 0 1 8.4 0c0 2.8-2.2 3.5-2.2 5.3z",
  moon: "M13.3 9.5A5.6 5.6 0 0 1 6.5 2.7a5.6 5.6 0 1 0 6.8 6.8",
  sun: "M5.3 8a2.7 2.7 0 1 0 5.4 0 2.7 2.7 0 0 0-5.4 0M8 1.5v1.2m0 10.6v1.2M1.5 8h1.2m10.6 0h1.2M3.4 3.4l.8.8m7.6 7.6.8.8m0-9.2-.8.8m-7.6 7.6-.8.8",
  leave: "M6.5 2.5H3v11h3.5M6.5 8h7M11 5.5 13.5 8 11 10.5",
  sidebar: "M2 3h12v10H2zm4 0v10",
  copy: "M5.5 5.5h8v8h-8zm-3 5v-8h8",
} as const;

export type IconName = keyof typeof shapes;

export const Icon = ({ name }: { name: IconName }) => (
  <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
    <path d={shapes[name]} />
  </svg>
);

export const IconButton = ({ icon, label, onClick }: { icon: IconName; label: string; onClick: () => void }) => (
  <button type="button" class="quiet square" aria-label={label} title={label} onClick={onClick}>
    <Icon name={icon} />
  </button>
);
