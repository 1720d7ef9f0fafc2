// Saves a picture of every screen: with data and without, light, dark and narrow. Its arguments are a folder, and a pattern for the names to take.
import { join } from "node:path";
import type { BrowserContextOptions, Page } from "playwright-core";
import { sampleData, scatteredLookups } from "../tests/data";
import { branch, button, chooseFile, editorOf, launch, open, run, startServer, write, type Server } from "../tests/harness";

const [folder = ".", pattern = ""] = process.argv.slice(2);

const looks: Record<string, BrowserContextOptions> = {
  light: { colorScheme: "light" },
  dark: { colorScheme: "dark" },
  narrow: { colorScheme: "light", viewport: { width: 390, height: 800 } },
};

const tab = (page: Page, name: string) => page.getByRole("tab", { name }).click();
const goTo = (page: Page, name: string) => page.getByRole("link", { name }).click();

async function showSidebar(page: Page) {
  if (!(await page.getByRole("searchbox").isVisible())) await button(page, "Tables and history").click();
}

async function pick(page: Page, ...names: string[]) {
  for (const name of names) {
    await showSidebar(page);
    if ((await branch(page, name).last().getAttribute("aria-expanded")) !== "true") await branch(page, name).last().click();
  }
}

const orders = `Order;Placed;Customer;Total;Paid;Note\n${Array.from(
  { length: 60 },
  (_, i) =>
    `${1001 + i};0${1 + (i % 9)}/0${1 + (i % 7)}/2025;Shop ${i % 13};${(i * 37) % 900},${10 + i};${i % 4 > 0};${i % 5 ? "" : "gift wrap"}\n`,
).join("")}`;

const join3 = `SELECT c.size, count(*), avg(t.price)\nFROM trades t JOIN companies c USING (ticker)\nWHERE t.venue = 'XNYS' AND t.ts BETWEEN '2025-02-01' AND '2025-02-03'\nGROUP BY 1 ORDER BY 2 DESC;`;

type Scenes = Record<string, (page: Page) => Promise<unknown>>;

const withoutData: Scenes = {
  "empty-start": (page) => page.getByText("Results appear here").waitFor(),
  "empty-activity": (page) => goTo(page, "Activity"),
  "empty-advice": (page) => goTo(page, "Advice"),
  "empty-result": async (page) => (await goTo(page, "Query"), run(page, "SELECT 1 AS id, 'a' AS name WHERE false")),
  "empty-chart": (page) => tab(page, "Chart"),
};

const withData: Scenes = {
  start: (page) => page.getByText("Results appear here").waitFor(),
  rows: async (page) =>
    run(
      page,
      "-- The latest trades, with their companies\nSELECT t.*, c.size, nullif(shares % 3, 0) AS lot\nFROM trades t JOIN companies c USING (ticker)\nWHERE ts >= '2025-03-01' AND price > 42.5;",
    ),
  column: (page) => pick(page, "trades", "price"),
  frequent: (page) => pick(page, "trades", "ticker"),
  table: (page) => pick(page, "trades", "Overview"),
  document: (page) => pick(page, "events", "doc"),
  path: async (page) => (await pick(page, "events", "doc", "$.ms"), button(page, "Compare partitions").click()),
  completion: async (page) => {
    await page.getByRole("complementary", { name: "Statistics" }).getByRole("button", { name: "Close" }).click();
    await write(page, "SELECT * FROM trades WHERE ");
    await page.keyboard.type("t");
    await page.getByRole("listbox").waitFor();
  },
  error: (page) => run(page, "BEGIN;\nSET search_path = public, winnow;\nSELECT venue, sum(shars) FROM trades GROUP BY 1;"),
  session: (page) =>
    run(
      page,
      "ROLLBACK;\nSET timezone = 'Asia/Tokyo';\nDROP TABLE IF EXISTS big;\nCREATE TEMP TABLE big AS SELECT * FROM trades WHERE shares > 5000;\nBEGIN;\nDELETE FROM big WHERE price < 60;",
    ),
  value: async (page) => {
    await button(page, "Rollback").click();
    await button(page, "Reset").click();
    await run(page, "SELECT * FROM events LIMIT 50");
    await page.getByRole("gridcell").nth(1).dblclick();
  },
  line: async (page) => {
    await page.keyboard.press("Escape");
    await run(page, "SELECT ts::date AS day, venue, round(avg(price), 2) AS price FROM trades GROUP BY 1, 2;");
    await tab(page, "Chart");
  },
  bars: (page) => run(page, "SELECT ticker, count(*) AS trades FROM trades GROUP BY 1 ORDER BY 2 DESC LIMIT 18;"),
  plan: async (page) => (await tab(page, "Rows"), run(page, join3, "Control+e")),
  funnel: (page) => page.locator(".funnel").last().scrollIntoViewIfNeeded(),
  hint: (page) => run(page, "SELECT avg(ms) FROM visits WHERE tenant = 7;", "Control+e"),
  history: async (page) => (await showSidebar(page), tab(page, "History")),
  activity: async (page) => {
    await tab(page, "Tables");
    await write(page, "SELECT pg_sleep(60), count(*) FROM trades");
    await editorOf(page).press("Control+Enter");
    await goTo(page, "Activity");
    await page.getByText("this tab").waitFor();
  },
  advice: async (page) => {
    await page
      .getByRole("button", { name: /^Cancel the statement/ })
      .first()
      .click();
    await goTo(page, "Advice");
  },
  "import-refused": async (page) => (
    await goTo(page, "Query"),
    await chooseFile(page, "orders.csv", orders),
    page.getByRole("dialog").getByRole("alert").waitFor()
  ),
  import: async (page) => (
    await page.getByLabel("Date order").selectOption("dmy"),
    page.getByText("All rows are loaded").waitFor()
  ),
  "import-options": (page) => page.getByText("How to read the file").click(),
  "import-done": async (page) => (await button(page, "Load").click(), button(page, "Query it").waitFor()),
};

const atLogin: Scenes = {
  login: (page) => page.getByLabel("User").waitFor(),
  "login-refused": async (page) => (
    await page.getByLabel("User").fill("analyst"),
    await page.keyboard.press("Enter"),
    page.getByRole("alert").waitFor()
  ),
};

const browser = await launch();
const faults: string[] = [];

/** Each scene starts where the one before it ended. */
async function shoot(scenes: Scenes, start: () => Promise<Server>, tidy = "") {
  const wanted = (look: string) => Object.keys(scenes).findLastIndex((name) => new RegExp(pattern).test(`${name}-${look}`));
  let server: Server | undefined;
  for (const [look, options] of Object.entries(looks).filter(([name]) => wanted(name) >= 0)) {
    server ??= await start();
    const page = await open(browser, server, faults, options);
    for (const [name, act] of Object.entries(scenes).slice(0, wanted(look) + 1)) {
      await act(page).catch((error: unknown) => faults.push(`${name}-${look}: ${String(error)}`));
      if (!new RegExp(pattern).test(`${name}-${look}`)) continue;
      await page.waitForTimeout(100);
      await page.getByText("Loading…").first().waitFor({ state: "hidden" });
      await page.mouse.move(0, 0);
      await page.screenshot({ path: join(folder, `${name}-${look}.png`) });
    }
    await page.context().close();
    await server.sql(tidy);
  }
  await server?.stop();
}

async function withSample() {
  const server = await startServer();
  await server.sql(`${sampleData(1_000_000)}; ${scatteredLookups}`);
  return server;
}

await shoot(withoutData, startServer, "SELECT pg_stat_statements_reset()");
await shoot(withData, withSample, "DROP TABLE IF EXISTS orders");
await shoot(atLogin, () => startServer("a password"));
await browser.close();
if (faults.length) throw new Error(faults.join("\n"));
