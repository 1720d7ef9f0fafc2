import assert from "node:assert/strict";
import { scatteredLookups } from "./data";
import { branch, button, run } from "./harness";
import { assertAccessible, type Scenario } from "./scenario";

export function testInsight(scenario: Scenario) {
  scenario("the statistics of a table, a column and a path", async (page, server) => {
    const panel = page.getByRole("complementary", { name: "Statistics" });
    await branch(page, "trades").focus();
    for (const key of ["ArrowRight", "ArrowDown", "Enter"]) await page.keyboard.press(key);
    await panel.getByText("Partitioned by").waitFor();
    await assertAccessible(page);
    await branch(page, "venue").click();
    const [[count] = []] = await server.sql("SELECT to_char(count(*), 'FM99,999') FROM trades WHERE venue = 'XNYS'");
    await panel
      .getByRole("group", { name: "Frequent values" })
      .getByRole("row", { name: `XNYS ${count}` })
      .waitFor();
    assert.equal(await panel.getByRole("group", { name: "Partitions" }).getByRole("row").count(), 5);
    await assertAccessible(page);
    for (const name of ["events", "doc", "$.actor.country"]) await branch(page, name).click();
    await panel.getByRole("cell", { name: "NG", exact: true }).waitFor();
    await button(page, "Compare partitions").click();
    await panel.getByRole("row", { name: '"north" 3K 7 0%' }).waitFor();
  });

  scenario("close values, mixed types and elements are told truly", async (page, server) => {
    await server.sql(`CREATE TABLE mixed (part text, lat numeric, words text[], doc jsonb) PARTITION BY LIST (part);
      INSERT INTO mixed SELECT (ARRAY['', NULL])[1 + n % 2], 51.5073510001 + n * 1e-10, CASE WHEN n % 4 > 0 THEN ARRAY['a', 'b' || n % 4] END,
        (ARRAY['{"m": {"x": 1}, "l": [1, 20]}', '{"m": 5, "l": [3, null]}', '{"m": 7, "l": []}', '{"m": 5, "l": [3]}'])[1 + n % 4]::jsonb
      FROM generate_series(1, 400) n; CHECKPOINT`);
    await button(page, "Refresh").click();
    for (const name of ["mixed", "lat"]) await branch(page, name).click();
    await page
      .getByRole("listitem", { name: /^51\.50735100\d+ to/ })
      .first()
      .waitFor();
    for (const [names, ...rows] of [
      [["doc", "$.m"], '"" 200 1 50% 7', "null 200 1 0% 5"],
      [["$.l[*]"], '"" 200 2 50% 1 – 20', "null 200 1 0% 3"],
      [["words", "$[*]"], '"" 200 2 50% a – b2', "null 200 3 0% a – b3"],
    ] as const) {
      for (const name of names) await branch(page, name).click();
      await button(page, "Compare partitions").click();
      for (const name of rows) await page.getByRole("row", { name, exact: true }).waitFor();
    }
  });

  scenario("the tree says when it is cut short, and queries the table that it shows", async (page) => {
    await page.route(/api\/query/, (route) => {
      const [url, isCatalog] = [route.request().url(), route.request().postData()?.includes("pg_attribute")];
      return route.continue({ url: isCatalog ? url.replace(/limit=\d+/, "limit=2") : url });
    });
    await button(page, "Refresh").click();
    await page.getByText("Only the first 2 tables").waitFor();
    await run(page, "SET search_path = winnow");
    for (const name of ["companies", "Overview"]) await branch(page, name).click();
    await button(page, "Query its first rows").click();
    await page.getByRole("gridcell", { name: "T1", exact: true }).waitFor();
  });

  scenario("names with quotes stay names", async (page, server) => {
    await server.sql(`CREATE TABLE "it's ""odd""" ("a\\'; --" int); INSERT INTO "it's ""odd""" VALUES (4711)`);
    await button(page, "Refresh").click();
    for (const name of [`it's "odd"`, "a\\'; --"]) await branch(page, name).click();
    await page.getByRole("cell", { name: "4711" }).waitFor();
    await branch(page, "Overview").click();
    await button(page, "Query its first rows").click();
    await page.getByRole("gridcell", { name: "4711" }).waitFor();
  });

  scenario("a plan shows truth, bounds and the funnel, and changes nothing", async (page, server) => {
    await run(page, "DELETE FROM trades WHERE venue = 'XNYS'", "Control+e");
    const scan = page.locator(".step", { hasText: "Seq Scan" });
    assert.match((await scan.textContent()) ?? "", /[\d,]+ rows[\d,]+ estimated.*(Bounds|Exactly) .* ms.*Partitions1 of 4/);
    await assertAccessible(page);
    assert.deepEqual(await server.sql("SELECT count(*) FROM trades"), [["60000"]]);
    await run(page, "SELECT nope", "Control+e");
    assert.equal(await page.locator(".cm-lintRange-error").textContent(), "nope");
    assert.equal(await page.getByRole("group", { name: "Session" }).count(), 0);
  });

  scenario("activity lists what runs, and cancels it", async (page, server) => {
    await server.sql("CREATE SUBSCRIPTION shop CONNECTION 'host=127.0.0.1 port=1' PUBLICATION p WITH (connect = false)");
    const sleeper = assert.rejects(server.sql("SELECT pg_sleep(601)"), /canceling statement/);
    await page.getByRole("link", { name: "Activity" }).click();
    await page.getByRole("row", { name: "shop disabled" }).waitFor();
    const costly = page.getByRole("group", { name: "Costly statements" });
    await costly.getByText("INSERT INTO trades").waitFor();
    assert.doesNotMatch((await costly.textContent()) ?? "", /pg_attribute/);
    await assertAccessible(page);
    await page.getByRole("row", { name: "pg_sleep(601)" }).getByRole("button", { name: "Cancel" }).click();
    await sleeper;
  });

  scenario("advice is followed by its button", async (page, server) => {
    await server.sql(scatteredLookups);
    await page.getByRole("link", { name: "Advice" }).click();
    const card = page.getByRole("listitem").filter({ hasText: "Sort visits" });
    await card.getByText("fewer pages").waitFor();
    await assertAccessible(page);
    await card.getByRole("button", { name: "Run it" }).click();
    await page.getByText("Done in").waitFor();
    await card.waitFor({ state: "detached" });
    assert.deepEqual(await server.sql("SELECT sort_by, unsorted_rows FROM winnow.table_layout WHERE table_name = 'visits'"), [
      ["tenant", "0"],
    ]);
  });
}
