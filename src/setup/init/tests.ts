import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { detectTestRunner } from "../../mine/runners.ts";

/** By the runner's name, where the two differ. */
const COMMANDS: Record<string, string> = { "node:test": "node --test", "go test": "go test ./..." };

/** What the repository's people type to run its tests. */
export async function findTestCommand(repo: string): Promise<string | undefined> {
  const read = (name: string): Promise<string> => readFile(join(repo, name), "utf8").catch(() => "");
  const [runner, manifest, makefile] = await Promise.all([
    detectTestRunner(repo),
    read("package.json"),
    read("Makefile"),
  ]);
  const command = runner && (COMMANDS[runner] ?? runner);
  // `npm init` writes a test script that only complains.
  const hasScript = /"test"\s*:\s*"/.test(manifest) && !manifest.includes("no test specified");
  if (hasScript) return command && command !== "npm test" ? `npm test (${command})` : "npm test";
  return command ?? (/^test\s*:/m.test(makefile) ? "make test" : undefined);
}
