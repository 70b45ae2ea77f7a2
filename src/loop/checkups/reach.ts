import { INSTRUCTION_FILES } from "../../agents/adapters.ts";
import { copiesOf, type Incumbent } from "../../domain/incumbent.ts";
import { isSkill, skillOf, type Targets } from "../../domain/targets.ts";
import type { TrialResult } from "../../domain/trial.ts";
import { plural, some } from "../../domain/words.ts";
import { hasText, isTelling } from "../../gateway/exposure.ts";
import { type Checkup, fail, ok, skip, warn } from "./checkup.ts";

type Exposure = TrialResult["exposure"];

const NO_MODEL = "The agent asked no model.";
/** No path holds a NUL, so this can stand beside the targets. */
const nameKey = (path: string): string => `${path}\0name`;

/** The targets' text and their names: a model that is told where a file is, as Codex tells it of skills, can open it. */
export function watchedFor(targets: Targets): Targets {
  // A skill may be laid in another folder. System prompts speak of instruction files whether or not there are any.
  const named = Object.keys(targets).filter((path) => !INSTRUCTION_FILES.has(path) && path !== "SKILL.md");
  const nameOf = (path: string): string => (isSkill(path) ? `${skillOf(path)}/SKILL.md` : path);
  return { ...targets, ...Object.fromEntries(named.map((path) => [nameKey(path), nameOf(path)])) };
}

/** Whether an agent either shows this target to its model from the start, or never. */
export const isUpFront = (path: string): boolean => INSTRUCTION_FILES.has(path) || isSkill(path);

/** From what a first request carried of `watchedFor` the targets. */
export function checkReach(incumbent: Incumbent, exposure: Exposure): Checkup {
  const paths = Object.keys(incumbent.targets).filter((path) => hasText(incumbent.targets[path] ?? ""));
  if (paths.length === 0) return skip("There is no text to look for.");
  if (!exposure) return skip(NO_MODEL);
  const seen = (path: string) => copiesOf(incumbent, path).some((copy) => exposure[copy] || exposure[nameKey(copy)]);
  const unseen = paths.filter((path) => !seen(path));
  const missed = unseen.filter(isUpFront);
  if (unseen.length === paths.length)
    return fail(`The agent's first request to the model holds nothing of ${some(unseen)}.`, fixFor(unseen));
  if (missed.length > 0) return warn(`The model is shown nothing of ${some(missed)}.`, fixFor(missed));
  const whole = paths.filter((path) => exposure[path] === "text").length;
  const parts = [
    whole > 0 && `holds the text of ${plural(whole, "target")}`,
    paths.length > whole + unseen.length && `lists ${plural(paths.length - whole - unseen.length, "target")} to open`,
  ];
  const rest = unseen.length > 0 ? ` The agent must find the rest itself: ${some(unseen, 3)}.` : "";
  return ok(`The first request ${parts.filter(Boolean).join(" and ")}.${rest}`);
}

function fixFor(paths: string[]): string {
  const fixes = [
    paths.some(isSkill) && "A SKILL.md needs front matter with a `name` and a `description`, and must not be disabled.",
    paths.some((path) => INSTRUCTION_FILES.has(path)) &&
      "An agent reads its own instruction file in place of another's: import this one there (`@AGENTS.md`), or make that one the target.",
    !paths.every(isUpFront) && "Name any other file in a skill or an instruction file, so that the agent opens it.",
  ];
  return fixes.filter(Boolean).join(" ");
}

/** From what the first request of an arm without targets carried of them. */
export function checkBareRequest(targets: Targets, exposure: Exposure): Checkup {
  if (!exposure) return skip(NO_MODEL);
  const leaked = Object.entries(exposure).filter(([path, part]) => isTelling(targets[path] ?? "", part));
  if (leaked.length === 0) return ok("Without the targets, none of their text reaches the model.");
  return fail(
    `Without the targets, the model is still shown the text of ${some(leaked.map(([path]) => path))}.`,
    "Add the file that holds the copy to `targets`, or take it out of the start state, the prompt, `system`, the plugins or the mounts.",
  );
}
