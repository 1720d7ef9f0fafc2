import assert from "node:assert/strict";
import { it } from "node:test";
import type { Browser } from "playwright-core";
import { branch, button, editorOf, open, run, startServer } from "./harness";
import { assertAccessible, assertCells, until } from "./scenario";

export function testLogin(browser: Browser) {
  void it("a role logs in, has its own rights, and is put out by a new password", async (t) => {
    const [server, faults] = [await startServer("first"), [] as string[]];
    t.after(server.stop);
    await server.sql("CREATE USER ann PASSWORD 'right' CONNECTION LIMIT 1; CREATE TABLE secret AS SELECT 1 AS n");
    const page = await open(browser, server, faults);
    const logIn = async (password: string) => {
      await page.getByLabel("User").fill("ann");
      await page.getByLabel("Password").fill(password);
      await page.keyboard.press("Enter");
    };
    await logIn("wrong");
    await page.getByRole("alert").getByText("password authentication failed").waitFor();
    await assertAccessible(page);
    await logIn("right");
    await branch(page, "secret").click();
    await page.getByRole("button", { name: "generate_series" }).waitFor();
    await run(page, "TABLE secret");
    await page.getByRole("alert").getByText("permission denied").waitFor();
    // The tab has the role's only connection, and lends it.
    await branch(page, "n").click();
    await page.getByText("No statistics").waitFor();
    assert.deepEqual(await page.context().cookies(), []);

    await branch(page, "Overview").click();
    await page.getByText("may read the whole table").waitFor();
    await page.getByRole("link", { name: "Query" }).click();
    await page.getByRole("complementary", { name: "Statistics" }).waitFor({ state: "detached" });

    // Now the tree has that connection, and a statement waits for it.
    await page.goto(`${server.url}healthz`);
    await until(async () => (await server.sql("SELECT FROM pg_stat_activity WHERE usename = 'ann'")).length === 0);
    await page.route(
      /api\/query/,
      (route) => route.continue({ postData: `SELECT pg_sleep(1) OFFSET 1; ${route.request().postData()}` }),
      { times: 1 },
    );
    const settled = page.waitForResponse((answer) => answer.ok() && Boolean(answer.request().postData()?.includes("pg_proc")));
    await page.goto(server.url);
    await run(page, "SELECT current_user");
    await assertCells(page, ["ann"]);
    await settled;
    await server.sql("ALTER USER ann PASSWORD 'other'");
    await editorOf(page).press("Control+Enter");
    await page.getByText("Your login has ended").waitFor();
    await logIn("other");
    await button(page, "Log out").click();
    await page.getByLabel("User").waitFor();
    assert.deepEqual(faults, []);
  });
}
