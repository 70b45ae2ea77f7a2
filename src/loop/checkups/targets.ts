import { INSTRUCTION_FILES } from "../../agents/adapters.ts";
import type { Incumbent } from "../../domain/incumbent.ts";
import { pathMatcher } from "../../domain/targets.ts";
import { plural, some } from "../../domain/words.ts";
import { type Checkup, fail, ok, warn } from "./checkup.ts";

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
