// Prints the licence of each package that has code in the bundle, which minifying strips. Its argument is esbuild's metafile.
import { readdirSync, readFileSync } from "node:fs";

const readJSON = <T>(path: string) => JSON.parse(readFileSync(path, "utf8")) as T;

const { inputs } = readJSON<{ inputs: Record<string, unknown> }>(process.argv[2] ?? "");
const folders = new Set(Object.keys(inputs).flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));

console.log("Winnow's console includes the following software.");
for (const folder of [...folders].toSorted()) {
  const { name, version } = readJSON<{ name: string; version: string }>(`${folder}/package.json`);
  const licence = readdirSync(folder).find((file) => /^licen[cs]e/i.test(file));
  if (!licence) throw new Error(`${name} has no file with its licence`);
  console.log(`\n${"=".repeat(80)}\n${name} ${version}\n\n${readFileSync(`${folder}/${licence}`, "utf8").trim()}`);
}
