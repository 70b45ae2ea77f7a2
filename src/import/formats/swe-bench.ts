import { mkdir, writeFile } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { z } from "zod";
import { jsonLines } from "../../corpus/corpus-file.ts";
import { git, gitStderr, launchGit } from "../../corpus/git.ts";
import type { NewFile } from "../../corpus/write.ts";
import { parseInput } from "../../domain/parse.ts";
import type { Host } from "../../domain/project.ts";
import { shellWord, withLineEnd } from "../../domain/words.ts";
import { parseJson, readText } from "../../store/documents.ts";
import { temporaryFolder } from "../../store/scratch.ts";
import { cannotImport, exists, type ImportContext, type Importer, type Mapped } from "./importer.ts";
import { byPosition, entriesOf, idSchema, leftOut, SourceFolder } from "./source.ts";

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
type SweRow = z.infer<typeof rowSchema>;

export const sweBench: Importer = {
  names: ["*.jsonl"],
  recognises: (file, text) =>
    !/\.(ya?ml|md)$/.test(file) && /"instance_id"\s*:/.test(text) && /"base_commit"\s*:/.test(text),

  async read(file, context) {
    const text = await readText(file);
    const mapRow = (row: SweRow) => map(row, dirname(file), context);
    if (/^\s*(\[|\{\s*\n)/.test(text))
      return entriesOf([parseJson(text, file)].flat(), rowSchema, byPosition(file), mapRow);
    return jsonLines(text, file).map(({ line, place }) => ({
      where: place,
      map: async () => mapRow(parseInput(rowSchema, parseJson(line.trim(), place), place)),
    }));
  },
};

async function map(row: SweRow, folder: string, context: ImportContext): Promise<Mapped> {
  const repo = await findRepository(row, folder, context);
  const hidden = await patchedFiles(context.host, repo, row);
  const lost = ["Rows have no environment: set `environment` so that the tests can run."];
  const { check, files = [] } = checkOf(row, hidden, context.testCommand ?? row.test_cmd, lost);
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
    lost: [...lost, ...leftOut(rowSchema, row)],
  };
}

const UNITTEST_NAME = /^(\w+) \(([\w.]+?)(?:\.\1)?\)$/;

/** Rows name their tests but no command, so the form of the names decides. */
function checkOf(row: SweRow, hidden: NewFile[], command: string | null | undefined, lost: string[]) {
  const all = [...row.FAIL_TO_PASS, ...(row.PASS_TO_PASS ?? [])];
  // Its log parser cut the names of parametrised tests at the first space, and took progress marks for names.
  const tests = all
    .filter((name) => !name.startsWith("["))
    .map((name) => (/::.*\[[^\]]*$/.test(name) ? `${name}*` : name));
  if (command?.includes("EVOLVE_JUNIT")) return { check: { run: command, tests, allowXfail: true } };
  if (command) {
    lost.push("The command writes no report to $EVOLVE_JUNIT, so its exit code decides.");
    return { check: { run: command } };
  }

  if (row.repo === "django/django" || row.FAIL_TO_PASS.some((name) => UNITTEST_NAME.test(name))) {
    const labels = all.filter((name) => UNITTEST_NAME.test(name)).map((name) => name.replace(UNITTEST_NAME, "$2.$1"));
    const byDocstring = labels.length < all.length;
    // Tests that are named by their docstrings can only be run with their whole file.
    const modules = hidden.flatMap(
      ({ path }) => /^hidden\/tests\/(.*\btest\w*)\.py$/.exec(path)?.[1]?.replaceAll("/", ".") ?? [],
    );
    const isDjango = row.repo === "django/django";
    const runner = isDjango ? "tests/runtests.py --settings=test_sqlite --parallel 1" : "-m unittest";
    if (byDocstring) lost.push("Tests named by a docstring are run with the whole of each changed test file.");
    const content = [...labels, ...(byDocstring && isDjango ? modules : []), ""].join("\n");
    const check = { run: `PYTHONPATH=/workspace xargs python3 ${runner} <.swe-tests`, matches: "^OK" };
    return { check, files: [{ path: "hidden/.swe-tests", content }] };
  }

  const named = tests.flatMap((name) => /^(.+?\.\w+)::/.exec(name)?.[1] ?? []);
  const changed = hidden.map(({ path }) => path.slice("hidden/".length)).filter((path) => /\.(py|[cm]?js)$/.test(path));
  const paths = [...new Set(named.length > 0 ? named : changed)].map((path) => shellWord(`./${path}`)).join(" ");
  const runner = /\.[cm]?js\b/.test(paths)
    ? 'node --test --test-reporter=junit --test-reporter-destination="$EVOLVE_JUNIT"'
    : 'python3 -m pytest -q --continue-on-collection-errors --junitxml="$EVOLVE_JUNIT"';
  return { check: { run: `${runner} ${paths}`, tests, allowXfail: true } };
}

const GITHUB_NAME = /^\w[\w-]*\/\w[\w.-]*$/;

/** A repository on this machine that holds the row's commit. Failing that, one cloned from GitHub. */
async function findRepository({ repo, base_commit: commit }: SweRow, folder: string, context: ImportContext) {
  const { host, repos } = context;
  const flat = repo.replaceAll("/", "__");
  const clone = join(repos ?? join(host.cacheDir, "repos"), flat);
  const shelves = [repos ?? [], folder, join(folder, "repos")].flat();
  const local = shelves.flatMap((shelf) => [repo, flat, basename(repo)].map((name) => resolve(shelf, name)));
  const holds = (path: string) => git(host, path, ["cat-file", "-e", `${commit}^{commit}`]).then(Boolean, () => false);
  for (const path of [...local, clone, context.repo].filter(exists)) if (await holds(path)) return path;

  if (GITHUB_NAME.test(repo)) await download(`https://github.com/${repo}.git`, clone, context);
  if (exists(clone) && (await holds(clone))) return clone;
  throw cannotImport(`No clone of ${repo} holds the commit ${commit}. Name a folder of clones with --repos.`);
}

// One try for each repository and import, as hundreds of rows may share it.
const downloads = new WeakMap<ImportContext, Map<string, Promise<unknown>>>();

function download(url: string, clone: string, context: ImportContext): Promise<unknown> {
  const started = downloads.get(context) ?? new Map<string, Promise<unknown>>();
  const running = started.get(url) ?? fetchInto(url, clone, context);
  downloads.set(context, started.set(url, running));
  return running;
}

function fetchInto(url: string, clone: string, { host, signal, say }: ImportContext): Promise<unknown> {
  say(`Fetching ${url} into ${clone}`);
  const args = exists(clone) ? ["-C", clone, "fetch", url, "HEAD"] : ["clone", "--bare", "--quiet", url, clone];
  return launchGit(args, { env: { ...host.env, GIT_TERMINAL_PROMPT: "0" }, signal }).catch((error) => {
    throw cannotImport(`Could not fetch ${url} (${gitStderr(error)}). Name a folder of clones with --repos.`);
  });
}

/** The files that a patch leaves, as hidden files. It is applied in a scratch clone, so `repo` gains no objects. */
async function patchedFiles(host: Host, repo: string, { base_commit: commit, test_patch: patch }: SweRow) {
  if (!patch.trim()) return [];
  const [clone, files] = [join(host.scratchDir, "swe-index"), await temporaryFolder(host.scratchDir, "swe")];
  const inClone = (args: string[], input?: string | Buffer) => git(host, clone, args, input);
  const objects = await git(host, repo, ["rev-parse", "--path-format=absolute", "--git-path", "objects"]);
  await git(host, host.scratchDir, ["init", "--quiet", "--template=", clone]);
  await mkdir(join(clone, ".git/objects/info"), { recursive: true });
  await writeFile(join(clone, ".git/objects/info/alternates"), objects);
  await inClone(["read-tree", commit]);
  await inClone(["apply", "--cached", "--whitespace=nowarn"], withLineEnd(patch)).catch((error) => {
    throw cannotImport(`test_patch does not apply to ${commit}: ${gitStderr(error).split("\n").at(-1)}`);
  });
  const paths = await inClone(["diff-index", "--cached", "--name-only", "-z", "--diff-filter=d", commit]);
  await inClone(["-c", "core.autocrlf=false", "checkout-index", `--prefix=${files}/`, "-z", "--stdin"], paths);
  return new SourceFolder(files).copy(".", "hidden");
}
