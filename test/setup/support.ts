import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { SKILL } from "../agents/harness.ts";
import { project } from "../support/project.ts";
import { mockProvider } from "../support/provider.ts";
import { scratch } from "../support/scratch.ts";

export const RULES = "Never use a semicolon in prose.\n";
export const BUILTIN = { kind: "builtin", model: "claude-sonnet-4-6" };

/** A project whose agent calls a mock provider. Its tasks differ enough to be no duplicates of each other. */
export async function modelProject({ config = {}, files = {}, env = {}, script = undefined } = {}) {
  const provider = await mockProvider(script);
  const tasks = ["train", ...Array(6).fill("holdout")].map((split, at) => [
    `corpora/main/t${at}/task.yaml`,
    JSON.stringify({ prompt: `${at}`.repeat(9), split, checks: [{ run: "test -f done" }] }),
  ]);
  const made = project({
    ...{ train: 0, holdout: 0, env: { ...provider.env, ...env } },
    config: { agent: BUILTIN, proposer: undefined, budget: { usd: 5 }, ...config },
    files: { "AGENTS.md": RULES, "skills/greet/SKILL.md": SKILL, ...Object.fromEntries(tasks), ...files },
  });
  return { ...made, provider };
}

/** The exit code of `evolve doctor`, and its checks by name. */
export async function examine({ evolve }, ...flags) {
  const { exitCode, stdout } = await evolve("doctor", "--json", ...flags);
  const { checks } = JSON.parse(stdout);
  const named = (status) => checks.filter((check) => check.status === status).map(({ name }) => name);
  const byName = Object.fromEntries(checks.map((check) => [check.name, check]));
  return { exitCode, failed: named("fail"), skipped: named("skip"), ...byName };
}

/** A PATH with no bubblewrap and no agent, but for empty files named after `programs`. */
export function pathWith(programs = []) {
  const bin = scratch();
  symlinkSync(process.execPath, join(bin, "node"));
  for (const name of ["flock", "git", "rm"]) symlinkSync(`/usr/bin/${name}`, join(bin, name));
  for (const name of programs) writeFileSync(join(bin, name), "", { mode: 0o755 });
  return bin;
}
