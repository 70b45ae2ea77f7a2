import { existsSync } from "node:fs";
import { stat } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { glob } from "tinyglobby";
import { git } from "../../corpus/git.ts";
import { ifMissing, UserError } from "../../domain/errors.ts";
import { isInside } from "../../domain/paths.ts";
import type { Host } from "../../domain/project.ts";

export function logFolders({ env }: Host): string[] {
  const home = env.HOME || homedir();
  const codex = env.CODEX_HOME || join(home, ".codex");
  const claude = env.CLAUDE_CONFIG_DIR || join(home, ".claude");
  return [join(claude, "projects"), join(codex, "sessions"), join(codex, "archived_sessions")].filter(existsSync);
}

/** The logs in these files and folders. A session's own log comes before those of its subagents. */
export async function logFiles(places: string[]): Promise<string[]> {
  const files = new Set<string>();
  for (const place of places) {
    const found = await stat(place).catch(ifMissing);
    if (!found) {
      const hint = "Give --from-logs a folder of Claude Code's or Codex's logs, or nothing for their usual places.";
      throw new UserError({ code: "no-logs", message: `${place} does not exist.`, hint });
    }
    const inside = found.isFile()
      ? [place]
      : await glob("**/*.jsonl{,.zst}", { cwd: place, absolute: true, dot: true });
    for (const file of inside) files.add(file);
  }
  // While Codex compresses a log, both forms exist.
  return [...files].filter((file) => !(file.endsWith(".zst") && files.has(file.slice(0, -4)))).sort();
}

/** Gives a test of whether a session began in the repository: in one of its worktrees, or in a clone of its origin. */
export async function sessionsOf(host: Host, repo: string, checkouts: string[]) {
  // A plain folder has none of these.
  const ask = async (...args: string[]) => (await git(host, repo, args).then(String, () => "")).trim();
  const prefix = await ask("rev-parse", "--show-prefix");
  const worktrees = (await ask("worktree", "list", "--porcelain")).match(/(?<=^worktree ).*/gm) ?? [];
  const folders = [repo, ...worktrees.map((root) => join(root, prefix)), ...checkouts];
  const origin = prefix ? "" : addressOf(await ask("config", "remote.origin.url"));
  return ({ cwd, remote = "" }: { cwd: string; remote?: string }): boolean =>
    folders.some((folder) => isInside(folder, cwd)) || (origin !== "" && addressOf(remote) === origin);
}

/** The same for a remote's SSH and HTTPS forms. */
const addressOf = (url: string): string =>
  url
    .replace(/^(\w+:\/\/)?([^@/]*@)?|(\.git)?\/?$/g, "")
    .replace(":", "/")
    .toLowerCase();
