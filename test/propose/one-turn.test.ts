import { expect, test } from "vitest";
import { editsIn, targetFor } from "../../src/propose/one-turn/edits.ts";
import { oneTurnPrompt } from "../../src/propose/one-turn/prompt.ts";

const TEXT = "Be kind.\n\n";
const trial = (task, answer, expected, more = {}) => ({
  ...{ folder: task, task, skills: [], prompt: `Sort ${task}`, answer, expected },
  score: expected ? 0 : 1,
  feedback: "Check 1 scored 0. No good.",
  ...more,
});
const findings = (...trials) => ({ schemaVersion: 1, causes: [], trials });
const cause = (tasks, more = {}) => ({ cause: "It went wrong.", tasks, place: 0, ...more });

test.each([
  "Use digits.",
  'Sure! Here is the rule:\r\n\r\n1. "Use digits."\r\n2. One too many.',
  "**Rule:** Use digits.\n\nThis helps because it is short.",
  "```text\nUse digits.\n```",
  "Sure, here is the rule.\n**Use digits.**",
])("the rule in %j goes at the end of the file", (answer) => {
  expect(editsIn(answer, TEXT, findings(), cause([]))).toEqual([{ idea: "Use digits.", text: `${TEXT}Use digits.\n` }]);
});

test("a rule for a label must name it, and a shorter text needs its tags", () => {
  const art = cause([], { label: "art" });
  expect(editsIn('These are all images.\nIf it is an image, answer "Art".', "", findings(), art)).toMatchObject([
    { text: 'If it is an image, answer "Art".\n' },
  ]);
  expect(editsIn("These are all images.", TEXT, findings(), art)).toEqual([]);
  expect(editsIn("Here:\n<instructions>\nKind.\n</instructions>", TEXT, findings())[0].text).toBe("Kind.\n");
  expect(editsIn("I am sorry to hear that.", TEXT, findings())).toEqual([]);
});

test("a line that teaches an answer which is never right is offered for deletion", () => {
  const text = "Sort files.\nImages go in assets.\nScripts go in ops.\n";
  const textsFor = (...trials) =>
    editsIn("Images go in art.", text, findings(...trials), cause(["a", "b"], { label: "art" })).map((one) => one.text);
  expect(textsFor(trial("a", "Assets", "art"), trial("b", "assets.", "art"))).toEqual([
    `${text}Images go in art.\n`,
    "Sort files.\nScripts go in ops.\nImages go in art.\n",
  ]);
  expect(textsFor(trial("a", "ops", "art"), trial("b", "ops", "art"), trial("c", "ops"))).toHaveLength(1);
  expect(textsFor(trial("a", "files", "art"), trial("b", "", "art"))).toHaveLength(1);
});

test("a rule goes to the skill that the failures loaded, or else to the agent's instruction file", () => {
  const targets = {
    "skills/a/SKILL.md": "A",
    "skills/b/SKILL.md": "The longest.",
    "AGENTS.md": "Top",
    "CLAUDE.md": "C",
    "x.md": "X",
  };
  const seen = findings(trial("one", "no", "yes", { skills: ["a"] }), trial("two", "no", "yes"));
  expect(targetFor(targets, ["CLAUDE.md"], seen, cause(["one"]))).toBe("skills/a/SKILL.md");
  expect(targetFor(targets, ["CLAUDE.md"], seen, cause(["two"]))).toBe("CLAUDE.md");
  expect(targetFor(targets, [], seen, cause(["one"], { skill: "b" }))).toBe("skills/b/SKILL.md");
  expect(targetFor(targets, ["CLAUDE.md"], seen)).toBe("skills/b/SKILL.md");
});

test("each kind of cause gets its own question, with a contrast, and each turn other examples", () => {
  const seen = findings(
    ...[..."abcd"].map((task) => trial(task, "Well, hm", "art")),
    trial("e", "x", "ops"),
    trial("f", "src"),
  );
  const ask = (focus, turn = 0) => oneTurnPrompt(TEXT, seen, { index: 0, turn, focus });
  const failing = [..."abcd"];
  expect(ask(cause(failing, { label: "art" }))).toContain(
    "Sort e => ops\nSort f => src\nSort a => art\nSort b => art\nSort c => art\n\n",
  );
  expect(ask(cause(failing, { label: "art" }), 1)).toContain("Sort d => art");
  expect(ask(cause(failing, { form: true }))).toMatch(/^Wrong reply: Well, hm\nRight reply: art/);
  expect(ask(cause(failing))).toMatch(
    /Be kind.*Sort f\nAnswer: src\nFeedback: Passed.*Sort a\nAnswer: Well, hm\nFeedback: No good/s,
  );
  expect(ask(undefined)).toContain("Shorten");
});

test.each(["Lint src/**/*.ts and pass **kwargs on.", "Отвечай одним словом.", "只回答一个词。"])(
  "%s is kept as written",
  (rule) => {
    expect(editsIn(rule, "Be kind.", findings(), cause([]))[0].text).toBe(`Be kind.\n${rule}\n`);
  },
);

test("a skill that was not loaded gets a new description, and keeps all else", () => {
  const skill = "---\nname: dates\ndescription: Dates.\nallowed-tools: Read # enough\n---\nUse UTC.\n";
  const focus = cause(["a"], { skill: "dates" });
  const seen = findings(trial("a", "no", "yes"));
  expect(oneTurnPrompt(skill, seen, { index: 0, turn: 0, focus })).toMatch(/Use UTC.*Task: Sort a.*description/s);
  expect(editsIn("Description: Use for: dates and times", skill, seen, focus)[0].text).toBe(
    skill.replace("Dates.", '"Use for: dates and times"'),
  );
});

test("three tries at three failures are three questions", () => {
  const seen = findings(...[..."abc"].map((task) => trial(task, `Well, ${task}`, "1")));
  const focus = cause([..."abc"], { form: true });
  expect(new Set([0, 1, 2].map((turn) => oneTurnPrompt(TEXT, seen, { index: 0, turn, focus }))).size).toBe(3);
});
