import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { execaSync } from "execa";
import { pino } from "pino";
import { onTestFinished } from "vitest";
import { redactor } from "../../src/domain/redact.ts";

/** A folder holding `files`, removed when the test ends. */
export function scratch(files = {}) {
  const folder = mkdtempSync(join(tmpdir(), "evolve-test-"));
  onTestFinished(() => {
    execaSync("chmod", ["-R", "u+rwX", folder], { reject: false });
    execaSync("rm", ["-rf", folder]);
  });
  writeFiles(folder, files);
  return folder;
}

export function writeFiles(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

export const git = (repo, ...args) =>
  execaSync("git", ["-c", "user.name=test", "-c", "user.email=test@example.invalid", ...args], { cwd: repo }).stdout;

/** Commits `files` and all else in the folder, and gives the commit's id. */
export function commit(repo, files = {}, message = "change") {
  git(repo, "init", "-q", "-b", "main");
  writeFiles(repo, files);
  git(repo, "add", "-A");
  git(repo, "commit", "-q", "--allow-empty", "-m", message);
  return git(repo, "rev-parse", "HEAD");
}

/** A host that inherits nothing but PATH, so that no test can pick up a real key or endpoint. */
export function testHost(env = {}) {
  const keys = Object.keys(env).filter((name) => name.endsWith("_KEY"));
  return {
    env: { PATH: process.env.PATH, ...env },
    cacheDir: scratch(),
    scratchDir: scratch(),
    log: pino({ level: "silent" }),
    redact: redactor(keys.map((name) => env[name])),
  };
}
