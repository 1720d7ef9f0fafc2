import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import type { Page } from "playwright-core";
import { branch, button, chooseFile, editorOf, run } from "./harness";
import { assertAccessible, assertCells, type Scenario } from "./scenario";

async function download(page: Page, format: string) {
  const [file] = await Promise.all([page.waitForEvent("download"), button(page, `Download ${format}`).click()]);
  return file;
}

export function testFiles(scenario: Scenario) {
  scenario("a download has every row, or fails", async (page) => {
    await run(page, "SELECT -n AS n, '=1+1' AS f FROM generate_series(1, 30000) n");
    const lines = readFileSync(await (await download(page, "CSV")).path(), "utf8")
      .trim()
      .split("\n");
    assert.deepEqual([lines.length, lines.at(-1)], [30_001, `-30000,"'=1+1"`]);
    await page.getByText("Downloaded 30,000 rows").waitFor();
    await chooseFile(page, "back.parquet", readFileSync(await (await download(page, "Parquet")).path()));
    await page.getByText("30,000 rows · 2 columns").waitFor();
    await page.getByRole("dialog").getByRole("button", { name: "Cancel" }).click();

    await run(page, "SELECT n, 1 / (n - 200000) FROM generate_series(1, 200000) n");
    assert.ok(await (await download(page, "CSV")).failure());
    await page.getByRole("alert").getByText("division by zero").waitFor();
  });

  scenario("a dropped file is previewed, corrected and loaded", async (page) => {
    await editorOf(page).waitFor();
    const dataTransfer = await page.evaluateHandle(() => {
      const transfer = new DataTransfer();
      transfer.items.add(new File(["Id,Day,Zip,Junk\n1,01/02/2024,150,x\n2,03/04/2024,2100,y\n"], "New Orders.csv"));
      return transfer;
    });
    await editorOf(page).dispatchEvent("drop", { dataTransfer });
    await page.getByRole("alert").getByText("--date-order").waitFor();
    assert.ok(await button(page, "Load").isDisabled());
    await page.getByLabel("Date order").selectOption("dmy");
    await page.getByRole("cell", { name: "2024-04-03" }).waitFor();
    assert.equal(await page.getByLabel("Type of zip").inputValue(), "bigint");
    await page.getByText("How to read the file").click();
    await assertAccessible(page);
    await page.getByLabel("Type of id").selectOption("numeric(18,2)");
    await page.getByLabel("Type of zip").selectOption("text");
    await page.getByLabel("Sort by").fill("postcode");
    assert.equal(await page.getByLabel("Table", { exact: true }).inputValue(), '"new orders"');
    await page.getByLabel("Table", { exact: true }).fill("user");
    await page.getByLabel("Name of zip").fill("postcode");
    await page.getByLabel("Include junk").uncheck();
    await button(page, "Load").click();
    await button(page, "Query it").click();
    await page.getByRole("columnheader", { name: "postcode text" }).waitFor();
    await button(page, "Run").waitFor();
    await assertCells(page, ["1.00", "2024-02-01", "150", "2.00", "2024-04-03", "2100"]);
    await branch(page, "user").waitFor();
  });
}
