// The main paths of the console, in a real browser.
import { after, describe } from "node:test";
import { sampleData } from "./data";
import { testEditor } from "./editor";
import { testFiles } from "./files";
import { launch, startServer } from "./harness";
import { testInsight } from "./insight";
import { testLogin } from "./login";
import { scenarios } from "./scenario";

const [browser, server] = await Promise.all([launch(), startServer()]);
await server.sql(sampleData(60_000));
after(() => Promise.all([browser.close(), server.stop()]));

const scenario = scenarios(browser, server);
// Those that share a server take turns. The login has its own, and runs beside them.
void describe("the console", { concurrency: 2 }, () => {
  void describe("on one server", { concurrency: 1 }, () => {
    void describe("the editor and its results", () => testEditor(scenario));
    void describe("statistics, plans, activity and advice", () => testInsight(scenario));
    void describe("downloads and imports", () => testFiles(scenario));
  });
  void describe("login", () => testLogin(browser));
});
