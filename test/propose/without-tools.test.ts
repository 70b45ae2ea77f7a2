import { expect, test } from "vitest";
import { editsIn } from "../../src/propose/answer.ts";
import { promptFor } from "../../src/propose/prompt.ts";
import { readProposal } from "../../src/propose/proposal.ts";

const edit = (body, path = "a.md") => `<edit path="${path}">${body}</edit>`;
const TARGETS = { "a.md": "One.\nTwo.\nThree.", "b.md": "One.\r\nTwo.\r\n" };

test.each([
  [edit("<new>Lint src/**/*.ts for $&.</new>"), { "a.md": "One.\nTwo.\nThree.\nLint src/**/*.ts for $&.\n" }],
  [edit("\n<old>\nTwo.\n</old>\n<new>\n只回答一个词。\n</new>\n"), { "a.md": "One.\n只回答一个词。\nThree." }],
  [edit("<old>Two.</old><new></new>"), { "a.md": "One.\nThree." }],
  [edit("<old>wo.</old>"), { "a.md": "One.\nT\nThree." }],
  [edit("<old>One.\nTwo.</old><new></new>", "b.md"), { "b.md": null }],
  [edit("<old></old><new>New.</new>", "constructor"), { constructor: "New.\n" }],
  [edit("<new>4</new>") + edit("<old>4</old><new>Four.</new>"), { "a.md": "One.\nTwo.\nThree.\nFour.\n" }],
])("%j is read as an edit", (answer, edits) => {
  expect(editsIn(`An idea\n${answer}`, TARGETS)).toEqual({
    text: expect.stringMatching(/^An idea/),
    edits,
    problems: [],
  });
});

test.each([
  ["Use digits.", /form that was asked for/],
  [`${edit("<new>Whole.</new>")}\n<edit path="a.md"><new>Cut o`, /form that was asked for/],
  [`<edit path="a.md"><new>Unclosed.\n${edit("<new>Whole.</new>")}`, /form that was asked for/],
  [edit("<old>Four.</old><new>4</new>"), /exactly once: Four/],
  [edit("<old>T</old><new>t</new>"), /exactly once: T/],
])("%j needs repair", (answer, problem) => {
  expect(editsIn(answer, TARGETS).problems).toEqual([expect.stringMatching(problem)]);
});

test("an answer that is only an edit has that edit's text as its idea", () => {
  const ideaOf = (text) => readProposal(text).title;
  expect(ideaOf(editsIn(`\`\`\`xml\n${edit("<new>Use digits.</new>")}\n\`\`\``, TARGETS).text)).toBe("Use digits.");
  expect(ideaOf(editsIn(edit("<old>Two.</old>"), TARGETS).text)).toBe("Delete: Two.");
});

function assignment(size) {
  const long = "x".repeat(size);
  const trials = Array.from({ length: 12 }, (_, at) => {
    const texts = { prompt: `Ask ${at}. ${long}`, answer: long, feedback: long };
    return { folder: "", task: `t${at}`, score: at < 9 ? 0 : 1, skills: [], ...texts };
  });
  const causes = [{ cause: `Not loaded. ${long}`, tasks: ["t8"], skill: "s499" }];
  const skills = Array.from({ length: 500 }, (_, at) => [`skills/s${at}/SKILL.md`, `Skill ${at}. ${long}`]);
  const files = {
    "trials.json": JSON.stringify({ schemaVersion: 1, causes, trials }),
    "notebook.md": `Tried before. ${long}`,
    "learnings.jsonl": `From real use. ${long}`,
  };
  const targets = { ...Object.fromEntries(skills), "AGENTS.md": "Be kind." };
  return { incumbent: { globs: ["**"], targets }, bundle: { files }, focus: ["t8"] };
}

test("both kinds of proposer get the same instructions", () => {
  const [pointed, inlined] = [true, false].map((hasTools) => promptFor(assignment(0), hasTools));
  const own = pointed.split("\n\n").filter((paragraph) => !inlined.includes(paragraph));
  expect(own).toEqual([expect.stringContaining("/evidence/index.md"), expect.stringContaining("in place")]);
});

test("the evidence is inlined within a bound, with what the focus needs first", () => {
  expect(promptFor(assignment(0), false)).toMatch(
    /Skill 499.*Be kind.*Skill 0.*1\. Not loaded.*Ask 8.*Ask 0.*Ask 9.*Tried before.*From real use/s,
  );
  const large = promptFor(assignment(50_000), false);
  expect(large).toMatch(/Skill 499.*Ask 8/s);
  expect(large.length).toBeLessThan(27_000);
});
