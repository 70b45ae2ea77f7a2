import { mkdir, mkdtemp, writeFile } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { execa } from "execa";
import { git } from "../../corpus/git.ts";
import type { NewFile } from "../../corpus/write.ts";
import { messageOf } from "../../domain/errors.ts";
import { cannotImport, copyOf, exists, type ImportContext } from "./importer.ts";

const GITHUB_NAME = /^\w[\w-]*\/\w[\w.-]*$/;

/** A repository on this machine that holds the row's commit. Failing that, one cloned from GitHub. */
export async function findRepository(
  { repo, base_commit: commit }: { repo: string; base_commit: string },
  folder: string,
  context: ImportContext,
): Promise<string> {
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
const downloads = new WeakMap<ImportContext, Map<string, Promise<void>>>();

function download(url: string, clone: string, context: ImportContext): Promise<void> {
  const started = downloads.get(context) ?? new Map<string, Promise<void>>();
  const running = started.get(url) ?? fetchInto(url, clone, context);
  downloads.set(context, started.set(url, running));
  return running;
}

async function fetchInto(url: string, clone: string, { host, signal, say }: ImportContext): Promise<void> {
  say(`Fetching ${url} into ${clone}`);
  const args = exists(clone) ? ["-C", clone, "fetch", url, "HEAD"] : ["clone", "--bare", "--quiet", url, clone];
  const env = { ...host.env, GIT_TERMINAL_PROMPT: "0" };
  const { failed, stderr } = await execa("git", args, { env, extendEnv: false, cancelSignal: signal, reject: false });
  if (failed) throw cannotImport(`Could not fetch ${url} (${stderr.trim()}). Name a folder of clones with --repos.`);
}

/** The files that a patch leaves, as hidden files. It is applied in a scratch clone, so `repo` gains no objects. */
export async function patchedFiles(
  { repo, commit, patch }: { repo: string; commit: string; patch: string },
  { host }: ImportContext,
): Promise<NewFile[]> {
  if (!patch.trim()) return [];
  const [clone, files] = [join(host.scratchDir, "swe-index"), await mkdtemp(join(host.scratchDir, "swe-"))];
  const objects = await git(host, repo, ["rev-parse", "--path-format=absolute", "--git-path", "objects"]);
  await git(host, host.scratchDir, ["init", "--quiet", "--template=", clone]);
  await mkdir(join(clone, ".git/objects/info"), { recursive: true });
  await writeFile(join(clone, ".git/objects/info/alternates"), objects);
  await git(host, clone, ["read-tree", commit]);
  await git(host, clone, ["apply", "--cached", "--whitespace=nowarn"], patch.replace(/\n?$/, "\n")).catch((error) => {
    throw cannotImport(`test_patch does not apply to ${commit}: ${messageOf(error).trim().split("\n").at(-1)}`);
  });
  const paths = await git(host, clone, ["diff-index", "--cached", "--name-only", "-z", "--diff-filter=d", commit]);
  await git(
    host,
    clone,
    ["-c", "core.autocrlf=false", "checkout-index", `--prefix=${files}/`, "-z", "--stdin"],
    paths.toString(),
  );
  return copyOf(files, ".", "hidden");
}
