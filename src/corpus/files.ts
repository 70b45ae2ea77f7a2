import { readdirSync, readFileSync, readlinkSync, type Stats, statSync } from "node:fs";
import { basename, extname, join, posix } from "node:path";
import { digestOf } from "../domain/digest.ts";
import { UserError } from "../domain/errors.ts";
import { pathMatcher } from "../domain/targets.ts";
import type { PinnedFile, Source } from "../domain/task.ts";

/** What tools leave behind in a folder. One clone has it and the next does not. */
export const LITTER = new Set([".git", ".DS_Store", "__pycache__", ".pytest_cache"]);

/** A file in a task's folder may have this ending, which is dropped, so that no test runner or linter takes it for code. */
export const INERT = ".inert";

const MOST_FILE_BYTES = 2 ** 30;

/**
 * Gives a function that lists and digests the files of sources, where a later one wins a path. It reads a folder that
 * tasks share once, and blocks: for thousands of small files, that is several times quicker than promises.
 */
export function filePinner(litter = LITTER): (sources: readonly Source[], taskFile: string) => PinnedFile[] {
  const known = new Map<string, PinnedFile[]>();
  const pinSource = (source: Source, taskFile: string): PinnedFile[] => {
    if ("text" in source)
      return [{ path: source.to, digest: digestOf(source.text), executable: false, text: source.text }];
    const without = source.without?.filter((path) => path.startsWith(`${source.from}/`)) ?? [];
    const key = [source.to, source.from, ...without].join("\0");
    const isLeftOut = (path: string): boolean => litter.has(basename(path)) || without.includes(path);
    const files = known.get(key) ?? pinPath(source.from, source.to, taskFile, isLeftOut);
    known.set(key, files);
    return files;
  };
  return (sources, taskFile) => {
    const byPath = new Map(sources.flatMap((source) => pinSource(source, taskFile)).map((file) => [file.path, file]));
    return [...byPath.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
  };
}

function pinPath(from: string, path: string, taskFile: string, isLeftOut: (path: string) => boolean): PinnedFile[] {
  const found = statSync(from, { throwIfNoEntry: false });
  if (!found?.isDirectory()) return [pinFile(from, path, found, taskFile)];
  return readdirSync(from, { withFileTypes: true })
    .filter(({ name }) => !isLeftOut(join(from, name)))
    .flatMap((entry) => {
      const name = !entry.isDirectory() && extname(entry.name) === INERT ? basename(entry.name, INERT) : entry.name;
      const [inner, innerPath] = [join(from, entry.name), posix.join(path, name)];
      if (!entry.isSymbolicLink()) return pinPath(inner, innerPath, taskFile, isLeftOut);
      const link = readlinkSync(inner);
      return [{ path: innerPath, digest: digestOf(link), executable: false, link }];
    });
}

function pinFile(from: string, path: string, found: Stats | undefined, taskFile: string): PinnedFile {
  const refuse = (cause: string, hint = "Correct the path."): UserError =>
    new UserError({ code: "task-file", message: `${taskFile}: ${from} ${cause}.`, hint });
  if (!found) throw refuse("does not exist");
  if (path === "") throw refuse("is not a folder", "Give a single file a path: `name: { from: file }`.");
  if (!found.isFile()) throw refuse("is not a regular file", "Remove it.");
  if (found.size > MOST_FILE_BYTES) throw refuse("is larger than 1 GiB", "Give it to the task as a mount.");
  // Git records the owner's bit alone; the others depend on the umask.
  return { path, digest: digestOf(readFileSync(from)), executable: (found.mode & 0o100) !== 0, from };
}

const BLANK = new Set(["", "\n", "\r\n", "{}", "{}\n", "[]", "[]\n"].map((text) => digestOf(text)));
const isBuildFile = pathMatcher([
  "**/{package.json,tsconfig*.json,*-lock.*,*.lock,*.config.*,.*rc,.*rc.*,.gitignore}",
  "**/{pyproject.toml,setup.py,setup.cfg,requirements*.txt,pytest.ini,tox.ini,conftest.py,__init__.py}",
  "**/{go.mod,go.sum,Cargo.toml,Gemfile,composer.json,pom.xml,*.gradle{,.kts},Makefile,CMakeLists.txt}",
]);

/**
 * Whether a start state must not hold this hidden file. A manifest or a config is put in hidden/ to fix it for the
 * checks, and the agent cannot build without it.
 */
export const isSecret = (file: PinnedFile): boolean =>
  !("link" in file) && !BLANK.has(file.digest) && !isBuildFile(file.path);
