import { dirname } from "node:path";
import { z } from "zod";
import type { NewFile } from "../../corpus/write.ts";
import type { CheckSpec } from "../../domain/check.ts";
import { parseInput } from "../../domain/parse.ts";
import { shellWord } from "../../domain/words.ts";
import { parseJson, readText } from "../../store/documents.ts";
import { type ImportContext, type Importer, idSchema, leftOut, type Mapped } from "./importer.ts";
import { findRepository, patchedFiles } from "./swe-repository.ts";
import { entriesOf } from "./task-list.ts";

// The published rows hold each list as a string of JSON.
const names = z.preprocess((value, context) => {
  try {
    return typeof value === "string" ? JSON.parse(value) : value;
  } catch {
    context.addIssue("expected a JSON list of test names");
  }
}, z.array(z.string()));

const rowSchema = z.looseObject({
  instance_id: idSchema,
  repo: z.string().min(1),
  base_commit: z.string().regex(/^[\da-f]{7,64}$/i, "expected a commit id"),
  problem_statement: z.string(),
  patch: z.string().nullish(),
  test_patch: z.string(),
  FAIL_TO_PASS: names.refine((tests) => tests.length > 0, "is empty"),
  PASS_TO_PASS: names.nullish(),
  created_at: z.coerce.string().nullish(),
  test_cmd: z.string().nullish(),
});
type Row = z.infer<typeof rowSchema>;

export const sweBench: Importer = {
  names: ["*.jsonl"],
  ownsFolder: false,
  recognises: (file, text) =>
    !/\.(ya?ml|md)$/.test(file) && /"instance_id"\s*:/.test(text) && /"base_commit"\s*:/.test(text),

  async read(file, context) {
    const text = await readText(file);
    const mapRow = (row: Row) => map(row, dirname(file), context);
    if (/^\s*(\[|\{\s*\n)/.test(text)) {
      const locate = ([index]: PropertyKey[]) => `${file}, entry ${Number(index) + 1}`;
      return entriesOf([parseJson(text, file)].flat(), { schema: rowSchema, locate }, mapRow);
    }
    return text.split(/\r\n?|\n/).flatMap((line, index) => {
      const where = `${file}:${index + 1}`;
      return line.trim()
        ? [{ where, map: async () => mapRow(parseInput(rowSchema, parseJson(line.trim(), where), where)) }]
        : [];
    });
  },
};

async function map(row: Row, folder: string, context: ImportContext): Promise<Mapped> {
  const repo = await findRepository(row, folder, context);
  const hidden = await patchedFiles({ repo, commit: row.base_commit, patch: row.test_patch }, context);
  const { check, files = [], lost = [] } = checkOf(row, hidden, context.testCommand ?? row.test_cmd);
  return {
    id: row.instance_id,
    task: {
      prompt: row.problem_statement,
      repo: repo === context.repo ? undefined : repo,
      ref: row.base_commit,
      tags: [row.repo],
      solution: row.patch ? { patch: row.patch } : undefined,
      provenance: { source: "swe-bench", date: row.created_at ?? undefined },
      checks: [{ ...check, timeout: 1800 }],
    },
    files: [...hidden, ...files],
    lost: [
      "Rows have no environment: set `environment` so that the tests can run.",
      ...lost,
      ...leftOut(rowSchema, row),
    ],
  };
}

const UNITTEST_NAME = /^(\w+) \(([\w.]+?)(?:\.\1)?\)$/;

/** Rows name their tests but no command, so the form of the names decides. */
function checkOf(
  row: Row,
  hidden: NewFile[],
  command?: string | null,
): { check: CheckSpec; files?: NewFile[]; lost?: string[] } {
  const all = [...row.FAIL_TO_PASS, ...(row.PASS_TO_PASS ?? [])];
  // Its log parser cut the names of parametrised tests at the first space, and took progress marks for names.
  const tests = all
    .filter((name) => !name.startsWith("["))
    .map((name) => (/::.*\[[^\]]*$/.test(name) ? `${name}*` : name));
  if (command?.includes("EVOLVE_JUNIT")) return { check: { run: command, tests, allowXfail: true } };
  if (command)
    return {
      check: { run: command },
      lost: ["The command writes no report to $EVOLVE_JUNIT, so its exit code decides."],
    };

  if (row.repo === "django/django" || row.FAIL_TO_PASS.some((name) => UNITTEST_NAME.test(name))) {
    const labels = all.filter((name) => UNITTEST_NAME.test(name)).map((name) => name.replace(UNITTEST_NAME, "$2.$1"));
    const byDocstring = labels.length < all.length;
    // Tests that are named by their docstrings can only be run with their whole file.
    const modules = hidden.flatMap(
      ({ path }) => /^hidden\/tests\/(.*\btest\w*)\.py$/.exec(path)?.[1]?.replaceAll("/", ".") ?? [],
    );
    const isDjango = row.repo === "django/django";
    const runner = isDjango ? "tests/runtests.py --settings=test_sqlite --parallel 1" : "-m unittest";
    return {
      check: { run: `PYTHONPATH=/workspace xargs python3 ${runner} <.swe-tests`, matches: "^OK" },
      files: [
        { path: "hidden/.swe-tests", content: [...labels, ...(byDocstring && isDjango ? modules : []), ""].join("\n") },
      ],
      lost: byDocstring ? ["Tests named by a docstring are run with the whole of each changed test file."] : [],
    };
  }

  const named = tests.flatMap((name) => /^(.+?\.\w+)::/.exec(name)?.[1] ?? []);
  const changed = hidden.map(({ path }) => path.slice("hidden/".length)).filter((path) => /\.(py|[cm]?js)$/.test(path));
  const paths = [...new Set(named.length > 0 ? named : changed)].map((path) => shellWord(`./${path}`)).join(" ");
  const runner = /\.[cm]?js\b/.test(paths)
    ? 'node --test --test-reporter=junit --test-reporter-destination="$EVOLVE_JUNIT"'
    : 'python3 -m pytest -q --continue-on-collection-errors --junitxml="$EVOLVE_JUNIT"';
  return { check: { run: `${runner} ${paths}`, tests, allowXfail: true } };
}
