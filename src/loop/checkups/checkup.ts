import { INSTRUCTION_FILES } from "../../agents/adapters.ts";
import type { Finding } from "../../corpus/inspect.ts";
import type { Incumbent } from "../../domain/incumbent.ts";
import { pathMatcher } from "../../domain/targets.ts";
import { clip, plural, some } from "../../domain/words.ts";

/** What one free check of a project found. A warning weakens the measurement, and a failure spoils it. */
export type Checkup = { status: "ok" | "skip"; message: string } | FailedCheckup;

export interface FailedCheckup {
  status: "warn" | "fail";
  message: string;
  fix: string;
}

export const ok = (message: string): Checkup => ({ status: "ok", message });
export const skip = (message: string): Checkup => ({ status: "skip", message });
export const warn = (message: string, fix: string): FailedCheckup => ({ status: "warn", message, fix });
export const fail = (message: string, fix: string): FailedCheckup => ({ status: "fail", message, fix });

export const isProblem = (checkup: Checkup): checkup is FailedCheckup => "fix" in checkup;

/** The gravest of a corpus's findings, if it has any. */
export function corpusProblem(findings: Finding[]): FailedCheckup | undefined {
  const errors = findings.filter(({ severity }) => severity === "error");
  const gravest = errors.length > 0 ? errors : findings;
  const [first] = gravest;
  if (!first) return undefined;
  const others = [...new Set(gravest.slice(1).flatMap(({ tasks }) => tasks))];
  const more = gravest.length > 1 ? ` ${plural(gravest.length - 1, "more finding")}: ${some(others)}.` : "";
  const message = `${some(first.tasks)}: ${clip(first.message.split("\n")[0] ?? "", 400)}${more}`;
  return (errors.length > 0 ? fail : warn)(message, "Mend or remove those tasks. `evolve corpus check` lists it all.");
}

export function checkTargets({ targets, globs }: Incumbent, repo: string): Checkup {
  const paths = Object.keys(targets);
  const idle = globs.filter((glob) => {
    const matches = pathMatcher([glob]);
    return !glob.startsWith("!") && !paths.some((path) => matches(path));
  });
  const fix = "Correct `targets`, whose globs are relative to `repo`, or add such a file.";
  // This is how `init` sets up a repository that has no instructions yet.
  if (paths.length === 0 && globs.some((glob) => INSTRUCTION_FILES.has(glob)))
    return warn(`No file in ${repo} matches \`targets\` yet, so a run proposes the first.`, fix);
  if (paths.length === 0) return fail(`No file in ${repo} matches \`targets\` (${some(globs)}).`, fix);
  if (idle.length > 0) return warn(`No file in ${repo} matches ${some(idle)}.`, fix);
  return ok(`${plural(paths.length, "file")}: ${some(paths, 3)}.`);
}
