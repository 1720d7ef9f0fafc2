// A real server and a real browser, for the tests and the screenshots.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { chromium, type Browser, type BrowserContextOptions, type Page } from "playwright-core";
import type { Cell, ServerEvent } from "../src/api/events";

export interface Server {
  url: string;
  /** Runs statements as the first role, and returns the rows of the last. */
  sql: (text: string, signal?: AbortSignal) => Promise<Cell[][]>;
  stop: () => Promise<void>;
}

/** Starts a server on an empty directory, and on free ports of loopback. */
export async function startServer(password = ""): Promise<Server> {
  const data = mkdtempSync(join(tmpdir(), "winnow-console-"));
  const flags = ["serve", "--data", data, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--memory-limit", "1GB"];
  const child = spawn(process.env.WINNOW_BINARY ?? "winnow", flags, {
    env: { WINNOW_PASSWORD: password },
    stdio: ["ignore", "ignore", "pipe"],
  });
  process.on("exit", () => (child.kill("SIGKILL"), rmSync(data, { recursive: true, force: true })));
  const url = await new Promise<string>((resolve, reject) => {
    child.on("error", reject).on("exit", () => reject(new Error("the server did not start")));
    createInterface(child.stderr).on("line", (line) => {
      const address = /"http":"([^"]+)"/.exec(line)?.[1];
      if (address) resolve(`http://${address}/`);
      else if (!/"level":"(info|warn)"/.test(line)) console.error(line);
    });
  });
  const granted = await fetch(`${url}console/api/login`, {
    method: "POST",
    body: JSON.stringify({ user: "postgres", password }),
  });
  const headers = { Authorization: `Bearer ${((await granted.json()) as { token: string }).token}` };
  return {
    url,
    async sql(body, signal) {
      const lines = (await (await fetch(`${url}console/api/query`, { method: "POST", headers, body, signal })).text())
        .trim()
        .split("\n");
      const events = lines.map((line) => JSON.parse(line) as ServerEvent);
      const error = events.at(-1)?.error;
      if (error) throw new Error(`${error.message}, in ${body}`);
      return events.slice(events.findLastIndex(({ statement }) => statement)).flatMap(({ rows }) => rows ?? []);
    },
    async stop() {
      if (child.kill()) await once(child, "exit");
    },
  };
}

export const launch = () =>
  chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--no-first-run",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
      "--no-proxy-server",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  });

/** Opens the console in a browser profile of its own. What the page should never do is added to faults. */
export async function open(
  browser: Browser,
  server: Server,
  faults: string[],
  options: BrowserContextOptions = {},
): Promise<Page> {
  const context = await browser.newContext({
    viewport: { width: 1440, height: 900 },
    locale: "en-GB",
    timezoneId: "UTC",
    ...options,
  });
  context.setDefaultTimeout(20_000);
  const page = await context.newPage();
  page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
  page.on(
    "console",
    (message) =>
      message.type() === "error" && !message.text().startsWith("Failed to load resource") && faults.push(message.text()),
  );
  page.on("request", (request) => request.url().startsWith(server.url) || faults.push(`a request for ${request.url()}`));
  await page.goto(server.url);
  return page;
}

export const editorOf = (page: Page) => page.getByRole("textbox", { name: "SQL" });
export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
export const branch = (page: Page, name: string) =>
  page.getByRole("treeitem").filter({ has: page.getByTitle(name, { exact: true }) });

export async function write(page: Page, sql: string) {
  await editorOf(page).focus();
  await page.keyboard.press("Control+a");
  await page.keyboard.insertText(sql);
}

/** Runs statements from the editor, and waits until they have ended. */
export async function run(page: Page, sql: string, keys = "Control+Enter") {
  await write(page, sql);
  const answered = page.waitForResponse(/api\/query.*tab=/);
  await page.keyboard.press(keys);
  await answered;
  await button(page, "Run").waitFor();
}

export async function chooseFile(page: Page, name: string, contents: string | Buffer) {
  await page
    .getByLabel("Files to import")
    .setInputFiles({ name, mimeType: "application/octet-stream", buffer: Buffer.from(contents) });
}
