import type { Conversation, Move } from "./conversation.ts";

const SURVEY = "cat /evidence/index.md /evidence/notebook.md; echo; echo Skill: $(find . -name SKILL.md | head -n 1)";

/** Turns the bundle's most common complaint that the notebook does not show as tried into a rule of the skill. */
export function actAsProposer({ results }: Conversation): Move {
  const [survey, skill, written] = results;
  if (survey === undefined) return { tool: "bash", input: { command: SURVEY } };
  const path = /^Skill: (.+)$/m.exec(survey)?.[1];
  if (!path) return { text: "There is no skill to edit." };
  if (skill === undefined) return { tool: "read_file", input: { path } };

  const [index = "", notebook = ""] = survey.split("# Notebook");
  const rejected = notebook.split(/^## /m).filter((entry) => !/^Promoted\.$/m.test(entry));
  const lesson = [...index.matchAll(/^\d+\. (.+) \(([^()]+)\)$/gm)]
    .map(([, rule = "", tasks = ""]) => ({ rule, tasks }))
    .find(({ rule }) => !skill.includes(rule) && !rejected.some((entry) => entry.includes(rule)));
  if (!lesson) return { text: "The evidence holds no complaint that has not been tried." };
  if (written === undefined)
    return { tool: "write_file", input: { path, content: `${skill.trimEnd()}\n- ${lesson.rule}\n` } };
  const evidence = "It is the most common complaint of the checks that has not been tried.";
  return { text: `Add the rule "${lesson.rule}"\n\n${evidence}\n\nFixes: ${lesson.tasks}` };
}
