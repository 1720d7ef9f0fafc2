import axe from "axe-core";
import assert from "node:assert/strict";
import { it } from "node:test";
import { isDeepStrictEqual } from "node:util";
import type { Browser, Page } from "playwright-core";
import { open, type Server } from "./harness";

export type Scenario = (name: string, steps: (page: Page, server: Server) => Promise<void>) => void;

/** Each scenario gets a page of its own, on which no script may fail, and no policy be broken. */
export const scenarios =
  (browser: Browser, server: Server): Scenario =>
  (name, steps) =>
    void it(name, async () => {
      const faults: string[] = [];
      const page = await open(browser, server, faults, { permissions: ["clipboard-read", "clipboard-write"] });
      await steps(page, server).finally(() => page.context().close());
      assert.deepEqual(faults, []);
    });

/** Demands that axe finds nothing serious in what is on the screen, and that the colours also do in the dark. */
export async function assertAccessible(page: Page) {
  if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axe.source);
  for (const [colorScheme, options] of [
    ["dark", { runOnly: ["color-contrast"] }],
    ["light", {}],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    await page.locator(`html[style*="${colorScheme}"]`).waitFor({ state: "attached" });
    const violations = await page.evaluate<axe.Result[]>(
      `axe.run(${JSON.stringify({ ...options, preload: false, resultTypes: ["violations"] })}).then((results) => results.violations)`,
    );
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    assert.deepEqual(
      serious.map(({ id, nodes }) => `${colorScheme}: ${id}: ${nodes[0]?.html} ${nodes[0]?.failureSummary}`),
      [],
    );
  }
}

export const cellsOf = (page: Page) => page.getByRole("gridcell").allTextContents();

/** Demands that something comes to have a value, however slowly the page is drawn. */
export async function assertSoon<T>(read: () => Promise<T>, expected: T) {
  await until(async () => isDeepStrictEqual(await read(), expected)).catch(async () => assert.deepEqual(await read(), expected));
}

export const assertCells = (page: Page, expected: string[]) => assertSoon(() => cellsOf(page), expected);

export async function until(holds: () => Promise<boolean>) {
  for (const deadline = Date.now() + 20_000; !(await holds()); await new Promise((resolve) => setTimeout(resolve, 50))) {
    assert.ok(Date.now() < deadline, `waited in vain for ${holds.toString()}`);
  }
}
