import { readdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { globSync } from "tinyglobby";
import { type Digest, digestOf, digestOfJson } from "../domain/digest.ts";
import type { Environment } from "../domain/environment.ts";
import { UserError } from "../domain/errors.ts";
import type { Host } from "../domain/project.ts";
import type { PinnedFile, PinnedTask, Task } from "../domain/task.ts";
import { filePinner, LITTER } from "./files.ts";
import { git, gitSaid } from "./git.ts";

/** Resolves and digests all that the tasks refer to. */
export async function pinTasks(tasks: readonly Task[], host: Host): Promise<PinnedTask[]> {
  const resolved = await resolveCommits(tasks, host);
  const pinFiles = filePinner();
  const bindDependencies = dependencyBinder();
  return tasks.map((task) => {
    const { file, commit: _stated, solution: _solution, provenance: _provenance, ...facts } = task;
    const commit = resolved.get(task);
    const workspace = pinFiles(task.workspace, file);
    const hidden = pinFiles(task.hidden, file);
    const bindings = {
      prompt: digestOf(task.prompt),
      start: digestOfJson({ commit: commit?.id, files: workspace.map(bound) }),
      hidden: digestOfJson(hidden.map(bound)),
      checks: digestOfJson({ checks: task.checks, outputs: task.outputs }),
      dependencies: bindDependencies(task.environment),
      caps: digestOfJson(task.caps),
    };
    return { ...facts, digest: digestOfJson(bindings), bindings, workspace, hidden, ...(commit && { commit }) };
  });
}

/** What is true of a file in every clone. */
const bound = (file: PinnedFile) => [file.path, file.digest, "link" in file ? "link" : file.executable];

/** The id of each ref of `repo` that a task starts from, with one call of git. `file` is for messages. */
async function lookUpRefs(
  host: Host,
  tasks: readonly Task[],
  repo: string,
  file: string,
): Promise<Map<string, string>> {
  const refs = [...new Set(tasks.flatMap(({ commit }) => (commit?.repo === repo ? commit.ref : [])))];
  const input = refs.map((ref) => `${ref}^{commit}\n`).join("");
  const output = await git(host, repo, ["cat-file", "--batch-check=%(objectname)"], input).catch((error) => {
    const message = `${file}: ref: git cannot read ${repo} (${gitSaid(error)}).`;
    throw new UserError({ code: "no-repository", message, hint: "Check `repo`, or start the task from workspace/." });
  });
  const lines = String(output).split("\n");
  return new Map(refs.map((ref, index) => [ref, lines[index] ?? ""]));
}

async function resolveCommits(tasks: readonly Task[], host: Host): Promise<Map<Task, PinnedTask["commit"]>> {
  const idsByRepo = new Map<string, Map<string, string>>();
  const commits = new Map<Task, PinnedTask["commit"]>();
  for (const task of tasks) {
    if (!task.commit) continue;
    const { repo, ref } = task.commit;
    if (!idsByRepo.has(repo)) idsByRepo.set(repo, await lookUpRefs(host, tasks, repo, task.file));
    const id = idsByRepo.get(repo)?.get(ref) ?? "";
    if (!/^[0-9a-f]{40,64}$/.test(id)) {
      const message = `${task.file}: ref: "${ref}" names no one commit of ${repo}.`;
      const hint = "Correct the ref, or fetch that commit. A shallow clone needs `git fetch --unshallow`.";
      throw new UserError({ code: "unknown-ref", message, hint });
    }
    commits.set(task, { repo, id });
  }
  return commits;
}

const MOST_ENTRIES = 2000;
const MOST_BYTES_READ = 32 * 2 ** 20;

/** Gives a function that digests an environment without its paths on this machine. It looks at each mount once. */
export function dependencyBinder(): (environment: Environment) => Digest {
  const known = new Map<string, Digest>();
  const contentOf = (path: string): Digest => {
    const digest = known.get(path) ?? digestOfJson(installedPackages(path) ?? outline(path));
    known.set(path, digest);
    return digest;
  };
  return ({ mounts = [], dockerfile, ...rest }) =>
    digestOfJson({
      ...rest,
      mounts: mounts.map(({ from, to }) => [to, contentOf(from)]),
      dockerfile: dockerfile && [contentOf(dockerfile), contentOf(dirname(dockerfile))],
    });
}

/** Two installs of the same packages differ in caches, times and absolute paths, so only the packages count. */
function installedPackages(folder: string): string[] | undefined {
  const find = (globs: string[]): string[] =>
    globSync(globs, { cwd: folder, onlyFiles: false, expandDirectories: false }).sort();
  if (basename(folder) === "node_modules") {
    const manifests = find(["*/package.json", "@*/*/package.json"]);
    if (manifests.length > 0) return manifests.map((path) => `${path} ${digestOf(readFileSync(join(folder, path)))}`);
  }
  const distributions = find(["*.dist-info", "lib/python*/site-packages/*.dist-info"]);
  return distributions.length > 0 ? distributions : undefined;
}

/** The content of a small folder or file. Of a large one, the names and sizes nearest its top. */
function outline(root: string): [string, string | number][] {
  const lines: [string, string | number][] = [];
  const queue = [""];
  let bytesLeft = MOST_BYTES_READ;
  for (const path of queue) {
    const place = join(root, path);
    const found = statSync(place, { throwIfNoEntry: false });
    if (found?.isDirectory()) {
      const names = readdirSync(place).filter((name) => !LITTER.has(name));
      for (const name of names.sort().slice(0, MOST_ENTRIES - queue.length)) queue.push(join(path, name));
    } else if (found?.isFile() && found.size <= bytesLeft) {
      bytesLeft -= found.size;
      lines.push([path, digestOf(readFileSync(place))]);
    } else {
      lines.push([path, found?.size ?? "missing"]);
    }
  }
  return lines;
}
