import { signal } from "@preact/signals";
import { Failure } from "../api/events";
import { address, refusal } from "../api/http";
import { authorization, request } from "../api/login";

/** The files of the import that is open. */
export const chosenFiles = signal<File[] | undefined>(undefined);

export interface Receipt {
  id: string;
  /** The name that the file suggests. */
  table: string;
}

const mostBytes = 4 * 2 ** 30;

export const discard = (id: string) => request(`files/${id}`, {}, { method: "DELETE", keepalive: true });

/** Unlike fetch, XMLHttpRequest tells how much has been sent. */
function upload(file: File, stop: AbortSignal, onProgress: (sent: number) => void): Promise<Receipt> {
  return new Promise((resolve, reject) => {
    const call = new XMLHttpRequest();
    call.open("POST", address("files", { name: file.name }));
    call.setRequestHeader("Authorization", authorization());
    call.upload.addEventListener("progress", ({ loaded }) => onProgress(loaded));
    call.addEventListener("loadend", () => {
      if (call.status === 201) resolve(JSON.parse(call.responseText) as Receipt);
      else if (call.status) reject(refusal(call.status, call.responseText));
      else
        reject(
          new Failure({
            message: `could not send ${file.name}`,
            hint: "Check that it is a file and not a folder, and that the server is running.",
          }),
        );
    });
    stop.addEventListener("abort", () => call.abort());
    call.send(file);
  });
}

/** Sends files to the server, which keeps them until the signal is aborted or the page is left. */
export async function uploadAll(
  files: File[],
  stop: AbortSignal,
  onProgress: (sent: number, total: number) => void,
): Promise<Receipt[]> {
  const total = files.reduce((sum, { size }) => sum + size, 0);
  if (total > mostBytes)
    throw new Failure({
      message: "the console takes at most 4 GB at a time",
      hint: "Compress the files, or load them with winnow import.",
    });
  const receipts: Receipt[] = [];
  const discardAll = () => receipts.forEach(({ id }) => void discard(id).catch(() => undefined));
  stop.addEventListener("abort", discardAll);
  addEventListener("pagehide", discardAll, { signal: stop });
  await discard("none"); // a small request, to renew a login that has ended
  let before = 0;
  for (const file of files) {
    stop.throwIfAborted();
    receipts.push(await upload(file, stop, (sent) => onProgress(before + sent, total)));
    before += file.size;
  }
  return receipts;
}
