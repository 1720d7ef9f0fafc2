import assert from "node:assert/strict";
import { branch, button, editorOf, run, write } from "./harness";
import { assertAccessible, assertCells, assertSoon, cellsOf, until, type Scenario } from "./scenario";

export function testEditor(scenario: Scenario) {
  scenario("values stay exact, and stay text", async (page) => {
    await branch(page, "trades").waitFor();
    await assertAccessible(page);
    const markup = "<img src=x onerror=alert(1)>";
    await run(
      page,
      `SELECT 9007199254740993, 0.10000000000000000001, NULL, '', 'NULL', '${markup}' AS "<b>", jsonb '{"n": 9007199254740993}'`,
    );
    await assertCells(page, [
      "9007199254740993",
      "0.10000000000000000001",
      "NULL",
      "",
      "NULL",
      markup,
      '{"n": 9007199254740993}',
    ]);
    assert.equal(await page.locator(".grid .null").count(), 1);
    await page.getByRole("grid").press("End");
    await page.keyboard.press("End");
    await assertAccessible(page);
    await page.keyboard.press("Enter");
    assert.equal(await page.getByRole("dialog").locator("pre").textContent(), '{\n  "n": 9007199254740993\n}');

    await page.keyboard.press("Escape");
    await run(page, "SELECT '=1+1' AS a, -1 AS b UNION ALL SELECT E'x\\ty', NULL");
    await page.getByRole("grid").press("Control+a");
    await page.keyboard.press("Control+c");
    await assertSoon(() => page.evaluate(() => navigator.clipboard.readText()), `a\tb\n'=1+1\t-1\n"x\ty"\t`);
  });

  scenario("a huge result is capped, and only what is in view is drawn", async (page) => {
    await run(page, "SELECT n, n * 2 AS twice FROM generate_series(1, 50000000000) n");
    await page.getByText("Showing only the first 10,000 rows").waitFor();
    await page.getByRole("grid").press("Control+End");
    await page.getByRole("gridcell", { name: "20000", exact: true }).waitFor();
    assert.ok((await page.getByRole("row").count()) < 60);
    await run(page, "CREATE TEMP TABLE t (n int); INSERT INTO t SELECT generate_series(1, 12000) RETURNING n");
    await page.getByText("ran to its end: INSERT 0 12000").waitFor();
    assert.ok(await button(page, "Download CSV").isDisabled());
    await run(page, "SELECT repeat('x', 34000000)");
    await page.getByText("The first row does not fit").waitFor();
    assert.equal(await page.getByText("No rows").count(), 0);
  });

  scenario("the statement at the cursor is the one that it seems to be, and whole", async (page) => {
    const atomic = "CREATE FUNCTION one() RETURNS int LANGUAGE sql BEGIN ATOMIC SELECT 1; END;";
    await page.route(/api\/query.*tab=/, (route) => route.fulfill({ body: '{"end":true}\n' }));
    for (const [before, after, sent] of [
      ["TABLE a;\n", "  TABLE b", "TABLE b"],
      ["TABLE a;\n-- about", " b\nTABLE b", "TABLE b"],
      ["TABLE a; -- about", " a\nTABLE b", "TABLE a;"],
      ["TABLE a;\n", "\nTABLE b", "TABLE a;"],
      [atomic, "\nTABLE b", atomic],
      [`${atomic} TABLE b`, "", "TABLE b"],
    ] as const) {
      await write(page, before + after);
      for (let left = after.length; left > 0; left--) await page.keyboard.press("ArrowLeft");
      const [answer] = await Promise.all([page.waitForResponse(/api\/query.*tab=/), page.keyboard.press("Control+Shift+Enter")]);
      assert.equal(answer.request().postData(), sent);
      await button(page, "Run").waitFor();
    }
  });

  scenario("completion, errors in place, and history", async (page) => {
    await branch(page, "trades").waitFor();
    for (const [before, typed, option] of [
      ["SELECT * FROM ", "comp", "companies"],
      ["SELECT * FROM trades t WHERE ", "t.sh", "shares"],
      ["SELECT * FROM trades WHERE ", "tick", "ticker"],
    ] as const) {
      await write(page, before);
      await page.keyboard.type(typed);
      await page.getByRole("option", { name: option }).click();
      assert.ok((await editorOf(page).textContent())?.endsWith(option));
    }
    await write(page, "SELECT * FROM trades ");
    await page.keyboard.type("t");
    await page.getByRole("listbox").waitFor();
    await page.keyboard.press("Enter");
    assert.deepEqual(await page.locator(".cm-line").allTextContents(), ["SELECT * FROM trades t", ""]);
    await run(page, "SELECT '😀';\nSELECT '😀', nope FROM trades");
    assert.equal(await page.locator(".cm-lintRange-error").textContent(), "nope");
    await page.getByRole("alert").getByText('column "nope" does not exist').waitFor();
    await assertAccessible(page);
    await run(page, "SELECT 1 / 0; SELECT 'at the cursor'", "Control+Shift+Enter");
    await assertCells(page, ["at the cursor"]);

    await run(page, "CREATE ROLE kept_out PASSWORD 'hush'");
    await page.reload();
    await page.getByRole("tab", { name: "History" }).click();
    await page.getByRole("button", { name: "at the cursor" }).click();
    assert.equal(await editorOf(page).textContent(), "SELECT 'at the cursor'");
    assert.doesNotMatch(await page.evaluate(() => JSON.stringify([{ ...localStorage }, { ...sessionStorage }])), /hush/);
    await assertAccessible(page);
  });

  scenario("a session lasts, shows, and is not replaced in silence", async (page, server) => {
    await run(page, "SET timezone = 'Asia/Tokyo'; CREATE TEMP TABLE mine AS SELECT 1 AS n; BEGIN; DELETE FROM companies");
    const session = page.getByRole("group", { name: "Session" });
    await session.getByText("In a transaction").waitFor();
    await session.getByText("TimeZone = Asia/Tokyo").waitFor();
    await branch(page, "mine").waitFor();
    await assertAccessible(page);
    await button(page, "Rollback").click();
    await session.getByText("This session").waitFor();
    await run(page, "SELECT count(*), pg_backend_pid() FROM companies, mine");
    const [count, process] = await cellsOf(page);
    assert.equal(count, "20000");
    await server.sql(`SELECT pg_terminate_backend(${process}, 10000)`);
    await run(page, "SELECT 1");
    await page.getByRole("alert").getByText("nothing was run").waitFor();
    await run(page, "SELECT 1");
    await assertCells(page, ["1"]);
  });

  scenario("Cancel stops a statement, and so does closing the tab", async (page, server) => {
    const running = async () =>
      (await server.sql("SELECT FROM pg_stat_activity WHERE state = 'active' AND query LIKE 'SELECT pg_sleep%'")).length;
    await write(page, "SELECT pg_sleep(600)");
    await button(page, "Run").click();
    await branch(page, "trades").click();
    await branch(page, "price").click();
    await page.getByRole("heading", { name: "Histogram" }).waitFor();
    await button(page, "Cancel").click();
    await page.getByText("canceling statement due to user request").waitFor();
    await button(page, "Run").click();
    await until(async () => (await running()) === 1);
    await page.close();
    await until(async () => (await running()) === 0);
  });

  scenario("a browser that dies leaves no transaction open", async (page, server) => {
    const watched = page.waitForResponse(/api\/watch/);
    await run(page, "BEGIN; LOCK companies");
    await watched;
    await page.context().close();
    await until(async () => (await server.sql("SELECT FROM pg_stat_activity WHERE state = 'idle in transaction'")).length === 0);
  });

  scenario("charts, and a narrow window", async (page) => {
    await run(page, "SELECT ts::date AS day, venue, avg(price) FROM trades GROUP BY 1, 2");
    await page.getByRole("tab", { name: "Chart" }).click();
    await page
      .getByRole("img", { name: /Chart of (X\w+(, )?){4} by day/ })
      .locator("canvas")
      .waitFor();
    await assertAccessible(page);
    await page.setViewportSize({ width: 390, height: 800 });
    await run(page, "SELECT size, count(*) FROM companies GROUP BY 1");
    await page.getByRole("row", { name: "small 19980" }).waitFor();
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
    await button(page, "Tables and history").click();
    await branch(page, "trades").waitFor();
    await assertAccessible(page);
  });
}
