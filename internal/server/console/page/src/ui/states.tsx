// What stands in for content that is missing, late or broken.
import type { ComponentChildren } from "preact";
import type { Report } from "../api/events";
import { sentence } from "../lib/format";
import type { Loaded } from "../lib/useLoad";
import { Icon, type IconName } from "./Icon";

export const Empty = ({ icon, title, children }: { icon: IconName; title: string; children?: ComponentChildren }) => (
  <div class="empty">
    <Icon name={icon} />
    <strong>{title}</strong>
    {children}
  </div>
);

export const Spinner = () => <span class="spinner" aria-hidden="true" />;

export const Waiting = ({ children = "Loading…" }: { children?: ComponentChildren }) => (
  <p class="waiting" role="status">
    <Spinner /> {children}
  </p>
);

/** A message of the server keeps its own spelling, since it may start with a name. */
export const Problem = ({ report, children }: { report: Report; children?: ComponentChildren }) => (
  <div class="callout problem" role="alert">
    <Icon name="alert" />
    <div>
      <p>
        <strong>{report.code ? report.message : sentence(report.message)}</strong>
        {report.code && <code class="state">{report.code}</code>}
      </p>
      {[report.detail, report.where, report.hint].map((more) => more && <p key={more}>{more}</p>)}
      {children}
    </div>
  </div>
);

export const Note = ({ icon = "info", warns, children }: { icon?: IconName; warns?: boolean; children: ComponentChildren }) => (
  <div class={warns ? "callout warning" : "callout"}>
    <Icon name={icon} />
    <div>{children}</div>
  </div>
);

export function Shown<T>({ loaded, children }: { loaded: Loaded<T>; children: (value: T) => ComponentChildren }) {
  if (loaded.problem) {
    return (
      <Problem report={loaded.problem}>
        <button type="button" onClick={loaded.reload}>
          Try again
        </button>
      </Problem>
    );
  }
  return <>{loaded.value === undefined ? <Waiting /> : children(loaded.value)}</>;
}
