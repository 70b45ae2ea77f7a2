import { expect, test } from "vitest";
import { promptFromMessage, promptFromModel } from "../../src/corpus/mine/prompt.ts";

const file = (path, before, after) => ({ path, mode: "100644", before, content: Buffer.from(after) });
const fixOf = (path, before, after, tests) => ({
  source: [file(path, before, after)],
  hidden: [file("test", "", tests)],
});

const OLD = "export function add(a, b) {\n  return a + b;\n}\n";
const JS = fixOf(
  "src/math.js",
  OLD,
  `${OLD}// the mean of a list
export function mean(list, { skipEmpty } = {}) {
  if (list.length === 0 && !skipEmpty) throw new Error("the list is empty");
  const total = secretSum(list);
  return total / list.length;
}
function secretSum(list) {
  return list.reduce(add, 0);
}`,
  `test("secretSum is not used here", () => {
  const total = mean([add(1, 1)], { skipEmpty: true });
  expect(() => mean([])).toThrow("list is empty");
});`,
);

test("a prompt names what the hidden tests call, and nothing else of the change", () => {
  expect(promptFromMessage(JS, "Add an average")).toBe(`Make this change to the repository:

Add an average

The tests that will judge your work use:
- \`mean(list, { skipEmpty } = {})\` in src/math.js (new)
- \`add\` in src/math.js
- the new options or fields \`skipEmpty\`
- the exact text \`list is empty\`
`);
});

test.each([
  ["a.py", 'def chunk(\n    items,\n    size=2,\n):\n    """>>> other(1)"""', "chunk([1])", "`chunk(items, size=2)`"],
  ["a.py", "class Größe:\n    pass", "Größe()", "`Größe`"],
  ["a.go", "func (s *Set) Has(key string) bool {\n}", 'if !set.Has("a") {}', "`Has(key string)`"],
  ["a.rs", "pub fn clamp<T>(value: T) -> T {\n}", "assert_eq!(clamp(1), 1);", "`clamp(value: T)`"],
  ["a.ts", "export const twice = (n: number) => n * 2;", "twice(1)", "`twice(n: number)`"],
  ["a.js", "export const LIMIT = (40 + 2);", "use(LIMIT)", "`LIMIT` in"],
  ["a.js", "class A {\n  async peek(depth) {\n  }\n}", "a.peek()", "`peek(depth)`"],
  ["a.py", 'fail(f"too many items: {n}")', 'expect("too many items: 3")', "the exact text `too many items: 3`"],
  ["a.ts", "function keep(test: (key: string) => boolean) {\n}", "keep(x)", "`keep(test: (key: string) => boolean)`"],
  ["lib/slug.js", "module.exports = (text) => text;", 'require("../lib/slug")("a")', "the new file lib/slug.js"],
])("in %s: %s", (path, source, tests, named) => {
  expect(promptFromMessage(fixOf(path, "", source, tests), "Extend the library")).toContain(named);
});

test("new rows of a table of cases name what their file calls", () => {
  const table = (rows) => `for (const [a, b] of [\n${rows}\n]) add(a, b);`;
  const fix = {
    source: [file("a.js", OLD, `${OLD};`)],
    hidden: [file("test", table("[1, 2],"), table("[1, 2],\n[3, 4],"))],
  };
  expect(promptFromMessage(fix, "Handle larger numbers")).toContain("- `add` in a.js");
});

test("what quotes the change is cut from a message", () => {
  const message =
    "Add an average\n\nIt is just `return total/list.length`.\n\n```js\nconst total = secretSum(list)\n\n```\n\nEmpty lists throw.";
  const prompt = promptFromMessage(JS, message);
  expect(prompt).toContain("Add an average\n\nEmpty lists throw.");
  expect(prompt).not.toMatch(/total|secretSum/);
});

test.each([
  ["Use return a - b in add", "revealing-message"],
  ["fix: wip #12", "vague-message"],
  ["Initial commit", "vague-message"],
])("the message %j drops the commit", (message, reason) => {
  const fix = fixOf("a.js", OLD, OLD.replace("+", "-"), "add(1, 2)");
  expect(() => promptFromMessage(fix, message)).toThrow(expect.objectContaining({ reason }));
});

test("a model that quotes the change is asked once more, and the names are added to what it writes", async () => {
  const answers = ["Write: return total / list.length;", "We need an average."];
  const prompt = await promptFromModel(JS, "wip", async () => answers.shift());
  expect(prompt).toMatch(/^We need an average\.\n\n.*\n- `mean/);
  await expect(promptFromModel(JS, "wip", async () => "const total = secretSum(list)")).rejects.toMatchObject({
    reason: "no-prompt",
  });
});
