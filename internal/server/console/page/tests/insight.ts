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
    await panel.getByRole("row", { name: /north 3K 7 0%/ }).waitFor();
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
