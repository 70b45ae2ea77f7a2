import { readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { globSync } from "tinyglobby";
import { expect, test } from "vitest";

const SOURCE = join(import.meta.dirname, "../src");

/** A folder may import from the rows below its own. Those that share a row may not import each other. */
const ROWS = [
  ["main.ts", "index.ts"],
  ["nightly", "setup", "container"],
  ["bench", "mine", "import", "learn"],
  ["write"],
  ["commands"],
  ["cli", "forecast"],
  ["loop"],
  ["evidence", "propose", "report"],
  ["promotion"],
  ["runner"],
  ["queue"],
  ["trial"],
  ["workspace"],
  ["checks"],
  ["agents"],
  ["gateway"],
  ["sandbox"],
  ["corpus"],
  ["store"],
  ["gate", "screen", "guest", "demo"],
  ["domain"],
];

const layerOf = (path) => path.split("/")[0];
const rowOf = (path) => ROWS.findIndex((row) => row.includes(layerOf(path)));
const files = globSync("**/*.ts", { cwd: SOURCE }).map((path) => {
  const text = readFileSync(join(SOURCE, path), "utf8");
  return { path, text, imports: [...text.matchAll(/(?:from |import\()"([^"]+)"/g)].map(([, name]) => name) };
});

test("imports point down the layers", () => {
  expect(files.filter(({ path }) => rowOf(path) < 0)).toEqual([]);
  const upward = files.flatMap(({ path, imports }) =>
    imports
      .filter((name) => name.startsWith("."))
      .map((name) => relative(SOURCE, join(SOURCE, dirname(path), name)))
      .filter((target) => layerOf(target) !== layerOf(path) && rowOf(target) <= rowOf(path))
      .map((target) => `${path} imports ${target}`),
  );
  expect(upward).toEqual([]);
});

test("only the command line and the guest programs read arguments and the environment", () => {
  const readers = files.filter(({ text }) => /process\.(env|argv)\b/.test(text)).map(({ path }) => path);
  expect(readers.filter((path) => !/^(main\.ts|cli\/|guest\/)|\/flags\.ts$/.test(path))).toEqual([]);
});

test("the gate and the screen do no I/O", () => {
  const imported = files
    .filter(({ path }) => ["gate", "screen"].includes(layerOf(path)))
    .flatMap(({ imports }) => imports);
  expect(imported.filter((name) => /^node:(fs|net|http|child_process)|^execa$/.test(name))).toEqual([]);
});
