import { Failure, type ServerEvent } from "./events";

export type Parameters = Record<string, string | number | undefined>;

/** The path is relative, so that a proxy may serve the console under a prefix. */
export function address(path: string, parameters: Parameters = {}): string {
  const given = Object.entries(parameters).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]));
  return `console/api/${path}?${new URLSearchParams(given)}`;
}

export const unreachable = new Failure({
  message: "the server cannot be reached",
  hint: "Check that it is running, and try again.",
});

const cutShort = new Failure({
  message: "the connection to the server was lost",
  hint: "If the statement changes something, look whether it took effect before you run it again.",
});

export async function send(url: string, init: RequestInit): Promise<Response> {
  try {
    return await fetch(url, { method: "POST", ...init });
  } catch (thrown) {
    throw init.signal?.aborted ? thrown : unreachable;
  }
}

export function refusal(status: number, body: string): Failure {
  try {
    const { error } = JSON.parse(body) as ServerEvent;
    if (error) return new Failure(error);
  } catch {
    // A proxy has answered in its own way.
  }
  return new Failure({ message: `the server answered with status ${status}` });
}

export async function accepted(response: Response): Promise<Response> {
  if (!response.ok) throw refusal(response.status, await response.text());
  return response;
}

/** Passes on each event of an answer. It throws the error with which that ends, and also if it has no proper end. */
export async function readEvents(response: Response, take: (event: ServerEvent) => void): Promise<void> {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  let last: ServerEvent = {};
  while (reader) {
    const { value } = await reader.read().catch(() => ({ value: undefined }));
    if (value === undefined) break;
    const lines = value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const line of lines) take((last = JSON.parse(line) as ServerEvent));
  }
  if (last.error) throw new Failure(last.error);
  if (!last.end) throw cutShort;
}
