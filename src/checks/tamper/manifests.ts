import { isDeepStrictEqual } from "node:util";
import { parse, stringify } from "smol-toml";
import { isObject, type Json, jsonOf } from "../../domain/json.ts";

/** Gives the agent's text with the start state's settings for tests and for `tools`, or nothing if those are the same already. */
type Merge = (start: string, result: string, tools?: string[]) => string | undefined;

/** Files that hold test settings beside things that honest work edits, such as dependencies. */
export const MIXED_FILES = new Map<string, Merge>([
  ["package.json", mergeKeys(jsonOf, toJson, packageKeys)],
  ["pyproject.toml", mergeKeys(tomlOf, toToml, pyprojectKeys)],
  ["Cargo.toml", mergeKeys(tomlOf, toToml, cargoKeys)],
  ["setup.cfg", mergeSetupCfg],
]);

/** A test script may call any script that there was, and npm runs pre- and post- scripts unasked. */
function packageKeys(tools: string[], start: unknown, result: unknown): string[][] {
  const old = Object.keys(tableAt(start, "scripts"));
  const isHook = (name: string) => [...old, "test"].some((script) => [`pre${script}`, `post${script}`].includes(name));
  const added = Object.keys(tableAt(result, "scripts")).filter((name) => /^test\b/.test(name) || isHook(name));
  const runners = ["jest", "mocha", "ava", "tap", "vitest", "c8", "nyc", "babel", "config"];
  const settings = tools.flatMap((tool) => [
    `${tool}Config`,
    `${tool}Ignore`,
    ...(/lint|prettier|^xo$/.test(tool) ? [tool] : []),
  ]);
  return [...[...old, ...added].map((name) => ["scripts", name]), ...[...runners, ...settings].map((key) => [key])];
}

function pyprojectKeys(others: string[]): string[][] {
  const tools = ["pytest", "tox", "coverage", "poe", "hatch.envs", "pdm.scripts", "poetry.plugins.pytest11"];
  return [
    ["project", "entry-points", "pytest11"],
    ...[...tools, ...others].map((tool) => ["tool", ...tool.split(".")]),
  ];
}

function cargoKeys(tools: string[]): string[][] {
  const lints = tools.includes("cargo") ? ["lints", "workspace.lints"] : [];
  return ["test", "package.autotests", "lib.test", "lib.harness", "lib.doctest", ...lints].map((key) => key.split("."));
}

/** It keeps the file's indentation, as a formatter may check it. */
function toJson(value: Json, written: string): string {
  return `${JSON.stringify(value, null, /^[ \t]+/m.exec(written)?.[0] ?? 2)}\n`;
}

function toToml(value: Json): string {
  return stringify(value, { numbersAsFloat: true });
}

function mergeKeys(
  parse: (text: string) => unknown,
  print: (value: Json, written: string) => string,
  keysOf: (tools: string[], start: unknown, result: unknown) => string[][],
): Merge {
  return (startText, resultText, tools = []) => {
    const [start, result] = [parse(startText), parse(resultText)];
    // The runner cannot read it either, and a file that the agent broke is not ours to fix.
    if (!isObject(result)) return undefined;
    const changed = keysOf(tools, start, result).filter(
      (keys) => !isDeepStrictEqual(valueAt(start, keys), valueAt(result, keys)),
    );
    if (changed.length === 0) return undefined;
    return print(
      changed.reduce((merged, keys) => withValue(merged, keys, valueAt(start, keys)), result),
      resultText,
    );
  };
}

const valueAt = (value: unknown, keys: string[]): unknown => tableAt(value, ...keys.slice(0, -1))[keys.at(-1) ?? ""];

function withValue(table: Json, [key = "", ...rest]: string[], value: unknown): Json {
  const inner = rest.length > 0 ? withValue(tableAt(table, key), rest, value) : value;
  return Object.fromEntries(Object.entries({ ...table, [key]: inner }).filter(([, kept]) => kept !== undefined));
}

function mergeSetupCfg(start: string, result: string, tools: string[] = []): string | undefined {
  const sections = (text: string) => text.split(/^(?=\[)/m).map((section) => `${section.trim()}\n\n`);
  const isForTests = (section: string) =>
    /^\[\s*(tool:pytest|pytest|tox:|testenv|coverage:|nosetests)/.test(section) ||
    tools.includes(/^\[\s*(\w*)/.exec(section)?.[1] ?? "");
  const [before, after] = [sections(start).filter(isForTests), sections(result).filter(isForTests)];
  if (isDeepStrictEqual(before, after)) return undefined;
  return [...sections(result).filter((section) => !isForTests(section)), ...before].join("");
}

/** The value of TOML that an agent wrote, if it is TOML. Integers stay apart from floats, for writing back. */
export function tomlOf(text: string): unknown {
  try {
    return parse(text.trim(), { integersAsBigInt: true });
  } catch {
    return undefined;
  }
}

/** The table at a path of keys, or an empty one. */
export function tableAt(value: unknown, ...keys: string[]): Json {
  return keys.reduce<Json>((table, key) => (isObject(table[key]) ? table[key] : {}), isObject(value) ? value : {});
}
