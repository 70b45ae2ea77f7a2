import { expect, test } from "vitest";
import { stringify } from "yaml";
import { importing } from "../import/project.ts";
import { call, gradeWork } from "./attempt.ts";

/** The scores of the imported tasks, when an agent other than Claude Code loads the skill `notes` on each. */
async function scoresOnLoading(files) {
  const { loaded } = await (await importing(files)).run();
  const transcript = [call("other", "notes", "load_skill"), { type: "skill", name: "notes" }];
  const scored = loaded.map(async ({ prompt, checks }) => [prompt, (await gradeWork(checks, { transcript })).score]);
  return Object.fromEntries(await Promise.all(scored));
}

test("a trigger set goes by the skill's own name, whatever its clone is called", async () => {
  const queries = [true, false].map((wanted) => ({ query: wanted ? "Tidy." : "Add.", should_trigger: wanted }));
  const files = {
    "SKILL.md": "---\nname: notes\ndescription: Keeps notes.\n---\n",
    "evals/trigger-evals.json": JSON.stringify(queries),
  };
  expect(await scoresOnLoading(files)).toEqual({ "Tidy.": 1, "Add.": 0 });
});

test("a plugin eval's grader of the Skill tool holds for any agent", async () => {
  const grader = { type: "tool_used", tool: "Skill", input_match: String.raw`"skill":\s*"notes"`, arm: "both" };
  const files = {
    "wanted/case.yaml": stringify({ prompt: "Tidy.", graders: [{ ...grader, min: 1 }] }),
    "unwanted/case.yaml": stringify({ prompt: "Add.", graders: [{ ...grader, min: 0, max: 0 }] }),
  };
  expect(await scoresOnLoading(files)).toEqual({ "Tidy.": 1, "Add.": 0 });
});
