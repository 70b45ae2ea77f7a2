import type { Readable } from "node:stream";
import { ExecaError, execa } from "execa";
import { messageOf } from "../domain/errors.ts";
import type { Host } from "../domain/project.ts";

type GitInput = string | Uint8Array | Readable;

/** Git's modes of what is no ordinary file. */
export const GIT_MODE = { executable: "100755", link: "120000", submodule: "160000" };

/** Runs git in a repository of the user's, with no variable that could point it at another. */
export function git({ env }: Pick<Host, "env">, repo: string, args: string[], input?: GitInput): Promise<Buffer> {
  const { PATH, HOME, XDG_CONFIG_HOME } = env;
  const kept = { PATH, HOME, XDG_CONFIG_HOME, LC_ALL: "C", GIT_LITERAL_PATHSPECS: "1" };
  return launchGit(["-C", repo, ...args], { env: kept, input });
}

/** Gives a git for a folder of evolve's own, which reads none of the user's or the system's settings. */
export function isolatedGit({ env: { PATH } }: Pick<Host, "env">, folder: string, gitDir?: string) {
  const env = { PATH, GIT_DIR: gitDir, GIT_CONFIG_NOSYSTEM: "1" };
  return (args: string[], input?: GitInput): Promise<Buffer> => launchGit(["-C", folder, ...args], { env, input });
}

/** Git sees no variable but those of `env`. */
export async function launchGit(
  args: string[],
  { env, input = "", signal }: { env: Host["env"]; input?: GitInput; signal?: AbortSignal },
): Promise<Buffer> {
  const { stdout } = await execa("git", args, {
    env,
    extendEnv: false,
    input,
    cancelSignal: signal,
    encoding: "buffer",
    stripFinalNewline: false,
    maxBuffer: 2 ** 30,
  });
  return Buffer.from(stdout.buffer, stdout.byteOffset, stdout.byteLength);
}

/** All that a failed git wrote to stderr. */
export function gitStderr(error: unknown): string {
  const stderr: unknown = error instanceof ExecaError && error.stderr;
  return (stderr instanceof Uint8Array && new TextDecoder().decode(stderr).trim()) || messageOf(error);
}

/** The first line of git's complaint. */
export const gitSaid = (error: unknown): string => gitStderr(error).split("\n")[0] ?? "";

export interface GitEntry {
  path: string;
  mode: string;
  /** A blob or, for a submodule, a commit. */
  id: string;
  /** NaN for a submodule, and unless `sizes` is set. */
  size: number;
}

/** A commit's files, links and submodules. They are parsed as they are taken, so a caller may pause in a large tree. */
export async function listTree(
  host: Pick<Host, "env">,
  repo: string,
  commit: string,
  { sizes = false, decode = String }: { sizes?: boolean; decode?: (path: Buffer) => string } = {},
): Promise<Iterable<GitEntry>> {
  const listing = await git(host, repo, ["ls-tree", "-r", "-z", ...(sizes ? ["-l"] : []), commit]);
  return (function* () {
    for (let start = 0, end = listing.indexOf(0); end >= 0; start = end + 1, end = listing.indexOf(0, start)) {
      const tab = listing.indexOf("\t", start);
      const [mode = "", , id = "", size] = listing.toString("latin1", start, tab).split(/ +/);
      yield { path: decode(listing.subarray(tab + 1, end)), mode, id, size: Number(size) };
    }
  })();
}
