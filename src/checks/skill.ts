import { some } from "../domain/words.ts";
import { type Grader, passUnless } from "./grader.ts";

export const checkSkill: Grader<"skill"> = async ({ skill, loads = true }, { transcript }) => {
  const loaded = [...new Set(transcript.flatMap((event) => (event.type === "skill" ? [event.name] : [])))];
  const name = `${skill} ${loads ? "loads" : "does not load"}`;
  if (loaded.some((other) => isSkill(other, skill)) === loads) return passUnless(name, []);
  const missed = `The skill ${skill} did not load. Loaded: ${some(loaded) || "none"}.`;
  return passUnless(name, [loads ? missed : `The skill ${skill} loaded, and this task does not need it.`]);
};

/** A plugin's skill is reported as `plugin:skill`. */
export const isSkill = (reported: string, name: string): boolean => reported === name || reported.endsWith(`:${name}`);
