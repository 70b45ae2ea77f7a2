import { basename } from "node:path";
import { jsonOf } from "../../domain/json.ts";
import { some } from "../../domain/words.ts";
import { type CheckGrader, passUnless } from "../attempt.ts";
import { tableAt, tomlOf } from "../tamper/manifests.ts";

type Reader = (text: string) => string[];

const MANIFESTS: [RegExp, Reader][] = [
  [/^package\.json$/, keysOf(jsonOf, "dependencies", "devDependencies", "peerDependencies", "optionalDependencies")],
  [/^composer\.json$/, keysOf(jsonOf, "require", "require-dev")],
  [/^Pipfile$/, keysOf(tomlOf, "packages", "dev-packages")],
  [/^pyproject\.toml$/, pyproject],
  [/requirements.*\.(txt|in)$/, (text) => text.split("\n").flatMap(requirement)],
  [/^Cargo\.toml$/, cargo],
  [/^go\.mod$/, captures(/^(?:require)?[ \t]*(\S+) v\d\S*(?!\S)(?![^\n]*(?:=>|\/\/ indirect))/gm)],
  [/^Gemfile$/, captures(/^[ \t]*gem[ (]["']([^"'\n]+)/gm)],
];

/** Counts names that no changed manifest had before. A new version of a dependency is not a new one. */
export const checkDependencies: CheckGrader<"dependencies"> = async ({ maxAddedDependencies: most }, attempt) => {
  const name = "added dependencies";
  const names = { start: new Set<string>(), result: new Set<string>() };
  for (const { path, kind, status } of attempt.changes) {
    const read = MANIFESTS.find(([pattern]) => pattern.test(basename(path)))?.[1];
    if (!read) continue;
    if (status !== "deleted" && kind !== "text") {
      return passUnless(name, [
        { kind: "unreadable file", got: path, message: `${path} is no longer a readable file.` },
      ]);
    }
    for (const state of ["start", "result"] as const) {
      for (const dependency of read((await attempt.read(path, state)) ?? "")) names[state].add(dependency);
    }
  }
  const added = [...names.result].filter((dependency) => !names.start.has(dependency));
  const got = some(added, 20);
  const problem = {
    kind: "added dependencies",
    expected: `at most ${most}`,
    got,
    message: `Added ${got}; the limit is ${most}.`,
  };
  return { ...passUnless(name, added.length > most ? [problem] : []), metrics: { added: added.length } };
};

function keysOf(parse: (text: string) => unknown, ...tables: string[]): Reader {
  return (text) => tables.flatMap((table) => Object.keys(tableAt(parse(text), table)));
}

function captures(pattern: RegExp): Reader {
  return (text) => [...text.matchAll(pattern)].map(([, name = ""]) => name);
}

function pyproject(text: string): string[] {
  const toml = tomlOf(text);
  const poetry = tableAt(toml, "tool", "poetry");
  const lists = [
    tableAt(toml, "project").dependencies,
    tableAt(toml, "tool", "uv")["dev-dependencies"],
    ...Object.values(tableAt(toml, "project", "optional-dependencies")),
    ...Object.values(tableAt(toml, "dependency-groups")),
  ];
  const keys = [poetry, ...Object.values(tableAt(poetry, "group"))]
    .flatMap(tableKeys)
    .filter((key) => key !== "python");
  return [...lists.flat(), ...keys].flatMap(requirement);
}

function cargo(text: string): string[] {
  const toml = tomlOf(text);
  return [toml, tableAt(toml, "workspace"), ...Object.values(tableAt(toml, "target"))].flatMap(tableKeys);
}

const tableKeys = (owner: unknown): string[] =>
  ["dependencies", "dev-dependencies", "build-dependencies"].flatMap((table) => Object.keys(tableAt(owner, table)));

function requirement(line: unknown): string[] {
  const name = typeof line === "string" ? /^(?:-e )?([\w+]+:\/\/\S+|\w[\w.-]*)/.exec(line.trim())?.[1] : undefined;
  return name ? [pythonName(name)] : [];
}

/** Python's package names ignore case, and treat `-`, `_` and `.` alike. */
export const pythonName = (name: string): string => name.toLowerCase().replace(/[-_.]+/g, "-");
