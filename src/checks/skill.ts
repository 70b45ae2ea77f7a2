import { listOf } from "../domain/check-kinds.ts";
import { some } from "../domain/words.ts";
import { type Grader, passUnless } from "./grader.ts";

export const checkSkill: Grader<"skill"> = async (check, { transcript }) => {
  const { loads = true } = check;
  const names = listOf(check.skill);
  const skill = names.join(" or ");
  const loaded = [...new Set(transcript.flatMap((event) => (event.type === "skill" ? [event.name] : [])))];
  const name = `${skill} ${loads ? "loads" : "does not load"}`;
  if (loaded.some((other) => names.some((one) => isSkill(other, one))) === loads) return passUnless(name, []);
  const got = some(loaded) || "none";
  const problem = loads
    ? { kind: "missing skill", expected: skill, message: `The skill ${skill} did not load. Loaded: ${got}.` }
    : {
        kind: "needless skill",
        expected: `no ${skill}`,
        message: `The skill ${skill} loaded, and this task does not need it.`,
      };
  return passUnless(name, [{ ...problem, got }]);
};

/** A plugin's skill is reported as `plugin:skill`. */
export const isSkill = (reported: string, name: string): boolean => reported === name || reported.endsWith(`:${name}`);
