import { mkdir, writeFile } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { z } from "zod";
import { jsonLines } from "../../corpus/corpus-file.ts";
import { git, gitStderr, launchGit } from "../../corpus/git.ts";
import { parseInput } from "../../domain/parse.ts";
import type { Host } from "../../domain/project.ts";
import { withLineEnd } from "../../domain/words.ts";
import { parseJson, readText } from "../../store/documents.ts";
import { temporaryFolder } from "../../store/scratch.ts";
import { cannotImport, exists, type ImportContext, type Importer, type Mapped } from "./importer.ts";
import { byPosition, entriesOf, idSchema, leftOut, present, SourceFolder } from "./source.ts";
import { readEvalScript, testsOf } from "./swe-bench-tests.ts";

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
  image: z.string().nullish(),
  eval_script: z.string().nullish(),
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
  const image = context.images === false ? undefined : row.image;
  // The script names the image's own folders, so it is of no use elsewhere.
  const script = image ? readEvalScript(row.eval_script ?? "") : undefined;
  const { check, files, lost } = testsOf(row, hidden, context.testCommand ?? row.test_cmd, script);
  // An image's copy of the repository also holds what its install built, such as compiled extensions.
  const start = image
    ? { environment: { image: withRegistry(image), path: script?.path } }
    : { repo: repo === context.repo ? undefined : repo, ref: row.base_commit };
  return {
    id: row.instance_id,
    task: {
      prompt: row.problem_statement,
      ...start,
      tags: [row.repo],
      solution: row.patch ? { patch: row.patch } : undefined,
      provenance: { source: "swe-bench", date: row.created_at ?? undefined },
      checks: [{ ...check, timeout: 1800 }],
    },
    files: [...hidden, ...files],
    lost: present(
      !image && "The task has no image. Set `environment` so that its tests can run.",
      row.eval_script && !script && "`eval_script` is left out.",
      ...lost,
      ...leftOut(rowSchema, row),
    ),
  };
}

/** podman does not assume Docker Hub. */
const withRegistry = (image: string): string => image.replace(/^(?!localhost\/)(?=[\w-]+\/)/, "docker.io/");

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
