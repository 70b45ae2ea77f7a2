import { expect, test } from "vitest";
import { lineEditsOf, repeats } from "../../src/domain/line-edits.ts";

const base = { "AGENTS.md": "# Rules\nRun the tests before you commit.\n" };
const to = (text) => ({ base, overlay: { "AGENTS.md": `# Rules\n${text}` } });

test.each([
  ["", true],
  ["Name the files that you changed.\n", true],
  ["Run the unit tests before you finish.\n", false],
])("with the removal of a line declined, %j in its place repeats it: %s", (text, expected) => {
  expect(repeats(to(text), lineEditsOf(to("")))).toBe(expected);
});
