import { expect, test } from "vitest";
import { requestFromModel } from "../../src/mine/prompt/model.ts";
import { promptOf, requestFromMessage } from "../../src/mine/prompt/prompt.ts";
import { readTests } from "../../src/mine/prompt/requirements.ts";

const file = (path, before, after) => ({ path, mode: "100644", before, content: Buffer.from(after) });
function fixOf(source, hidden, others = []) {
  const known = async (words) =>
    new Set(words.filter((word) => [...source, ...hidden].some(({ before }) => before.includes(word))));
  return { source, hidden, solution: [...source, ...others], start: { known } };
}

async function promptFor(fix, message = "Extend the library") {
  const requirements = (await readTests(fix)).whole();
  return promptOf(fix, requestFromMessage(fix, message, requirements), requirements);
}

const OLD = "export function add(a, b) {\n  return a + b;\n}\n";
const MEAN = file(
  "src/math.js",
  OLD,
  `${OLD}/** The mean of a list of numbers.
 *
 * It sums first. */
export function mean(list, { skipEmpty } = {}) {
  if (list.length === 0 && !skipEmpty) throw new RangeError("the list is empty");
  const total = secretSum(list);
  return total / list.length;
}
function secretSum(list) {
  return list.reduce(add, 0);
}`,
);
const OLD_TESTS = 'import { add } from "../src/math.js";\ntest("adds", () => {\n  expect(add(1, 1)).toBe(2);\n});\n';
const MEAN_TESTS = file(
  "test/math.test.js",
  OLD_TESTS,
  `${OLD_TESTS.replace("{ add }", "{ add, mean }")}describe("mean", () => {
  // Nothing has no mean, unless the caller says so.
  test("refuses an empty list, as secretSum would not", () => {
    const total = mean([add(1, 1)], { skipEmpty: true });
    expect(() => mean([])).toThrow(new RangeError("list is empty"));
  });
  it.each([
    [1, 2],
  ])("averages %d and %d", async (a, b) => {
    expect(mean([a, b])).toBe(1.5);
  });
});`,
);
const JS = fixOf([MEAN], [MEAN_TESTS]);

test("a prompt states what each new test requires and relies on, and nothing else of the change", async () => {
  expect(await promptFor(JS, "Add an average")).toBe(`Make this change to the repository:

Add an average

The tests that will judge your work require:
- refuses an empty list, as secretSum would not: Nothing has no mean, unless the caller says so. (expects \`RangeError\`)
- averages %d and %d

They rely on these, which do not exist yet:
- \`mean(list, { skipEmpty } = {})\`, imported from \`src/math.js\`: The mean of a list of numbers.

They expect this wording:
- \`list is empty\`
`);
});

test("in Python: docstrings, a new parameter, and a name that moves to another module", async () => {
  const limit = "class Limit:\n    pass\n";
  const client = (parameters) => `class Client:\n    def __init__(\n        self,\n${parameters}    ):\n        pass\n`;
  const source = [
    file("src/app/client.py", limit + client("        url,\n"), client("        url,\n        retries: int = 3,\n")),
    file("src/app/limits.py", "", limit),
  ];
  const tests = `from app.limits import Limit
from typing import Any

@pytest.mark.parametrize(
    "count", [1, 2]
)
async def test_retries(count: Any) -> None:
    """It tries again,
    and then gives up."""
    assert Client("u", retries=count) != Limit()
`;
  const prompt = await promptFor(fixOf(source, [file("tests/test_client.py", "", tests)]));
  expect(prompt.match(/^- .*/gm)).toEqual([
    "- test_retries: It tries again, and then gives up.",
    "- the parameter `retries: int = 3` of `Client.__init__`",
    "- `Limit`, imported from `app.limits`",
  ]);
});

test.each([
  ["a.py", 'def chunk(\n    items,\n    size=2,\n):\n    """>>> other(1)"""', "chunk([1])", "`chunk(items, size=2)`"],
  ["a.py", "class Größe:\n    pass", "Größe()", "`Größe`"],
  ["a.go", "func (s *Set) Has(key string) bool {\n}", 'if !set.Has("a") {}', "`Has(key string)`"],
  ["a.go", "func Drain(ch <-chan int) int {\n\treturn sum(ch)\n}", "Drain(c)", "`Drain(ch <-chan int)` in"],
  ["a.js", "function cut(data, size = 1 << 20) {\n  return go(data);\n}", "cut(a)", "`cut(data, size = 1 << 20)` in"],
  ["a.js", `const A = 1;\nbody=${'{\\"k\\":1},'.repeat(50_000)}`, "use(A)", "`A` in"],
  ["a.rs", "pub fn clamp<T>(value: T) -> T {\n}", "assert_eq!(clamp(1), 1);", "`clamp(value: T)`"],
  ["a.ts", "export const twice = (n: number) => n * 2;", "twice(1)", "`twice(n: number)`"],
  ["a.js", "export const LIMIT = (40 + 2);", "use(LIMIT)", "`LIMIT` in"],
  ["a.js", "class A {\n  async peek(depth) {\n  }\n}", "a.peek()", "`A.peek(depth)`"],
  ["a.ts", "interface Options {\n  maxAge?: number;\n}", "open({ maxAge: 1 })", "`Options.maxAge`"],
  ["a.ts", 'function f() {\n  return { reason: "bad_uri" };\n}', 'expect(x).toBe("bad_uri")', "values `bad_uri`"],
  ["a.py", 'fail(f"too many items: {n}")', 'expect("too many items: 3")', "- `too many items: 3`"],
  ["a.ts", "fail('no such ' +\n  'file here')", "expect(f).toThrow(/no such file/)", "- `no such file`"],
  ["a.ts", "function keep(test: (key: string) => boolean) {\n}", "keep(x)", "`keep(test: (key: string) => boolean)`"],
  ["lib/slug.js", "module.exports = (text) => text;", 'require("../lib/slug")("a")', "the file lib/slug.js"],
])("in %s, case %#", async (path, source, tests, named) => {
  expect(await promptFor(fixOf([file(path, "", source)], [file("test", "", tests)]))).toContain(named);
});

test("release notes join the message, and what quotes the change is cut from both", async () => {
  const notes = [
    file(
      ".changeset/mean.md",
      "",
      "---\n'math': minor\n---\n\nAverages came.\n\nJust `const total = secretSum(list)`.\n",
    ),
    file("CHANGELOG.md", "# Log\n\n- Sums.\n", "# Log\n\n## Unreleased\n\n- Means.\n\n- Sums.\n"),
  ];
  const message =
    "Add an average\n\nIt is just `return total/list.length`.\n\n```js\nconst total = secretSum(list)\n\n```\n\nEmpty lists throw.";
  const prompt = await promptFor(fixOf([MEAN], [MEAN_TESTS], notes), message);
  expect(prompt).toContain("Add an average\n\nEmpty lists throw.\n\nAverages came.\n\n- Means.\n\nThe tests");
});

test.each([
  ["Use return a - b in add", "revealing-message"],
  ["fix: wip #12", "vague-message"],
  ["Initial commit", "vague-message"],
])("the message %j drops the commit", async (message, reason) => {
  const fix = fixOf([file("a.js", OLD, OLD.replace("+", "-"))], [file("test", "", "add(1, 2)")]);
  await expect(promptFor(fix, message)).rejects.toMatchObject({ reason });
});

test("a commit that changes only comments is dropped before any test runs", async () => {
  const fix = fixOf([file("a.js", OLD, `// Adds.\n${OLD}`)], [MEAN_TESTS]);
  await expect(readTests(fix)).rejects.toMatchObject({ reason: "no-source" });
});

test("a model that quotes the change is asked once more", async () => {
  const answers = ["Write: return total / list.length;", "We need an average."];
  expect(await requestFromModel(JS, "wip", async () => answers.shift())).toBe("We need an average.");
  await expect(requestFromModel(JS, "wip", async () => "const total = secretSum(list)")).rejects.toMatchObject({
    reason: "no-prompt",
  });
});

/** `tests` has each test's body before and after, and how it fared without the change. */
async function fairOf(tests, helper = "") {
  const text = (side) =>
    Object.entries(tests)
      .flatMap(([name, bodies]) => (bodies[side] ? [`def ${name}():\n    ${bodies[side]}\n`] : []))
      .join("\n");
  const source = file(
    "app.py",
    "def _parse():\n    return 1\n",
    "def _parse():\n    return 2\n_CACHE = {}\ndef show():\n    pass\n",
  );
  const reader = await readTests(fixOf([source], [file("test_app.py", text(0), `${helper}\n${text(1)}`)]));
  const cases = Object.entries(tests).map(([name, [, , before]]) => ({
    title: `${name}[1]`,
    paths: ["test_app.py"],
    before,
  }));
  return reader.select(cases).fair.map(({ title }) => title.slice(0, -3));
}

test("a test that no prompt could state is left out of the check", async () => {
  const tests = {
    test_new: ["", "assert run() == 2", "failed"],
    test_untouched: ["assert stop()", "assert stop()", "passed"],
    test_only_failed_to_load: ["assert go()", "assert go()", "missing"],
    test_changed_in_place: ["assert wait() == 1", "assert wait() == 2", "failed"],
    test_new_private_name: ["", "assert app._CACHE", "failed"],
    test_changed_private_function: ["", "assert app._parse() == 2", "failed"],
    test_private_name_in_a_helper: ["", "assert peek()", "failed"],
    test_layout_of_new_output: ["", 'assert show() == "a\\nb"', "failed"],
    test_recorded_output: ["", "assert run() == snapshot", "failed"],
  };
  const helper = "def peek():\n    return app._CACHE\n";
  expect(await fairOf(tests, helper)).toEqual(["test_new", "test_untouched", "test_only_failed_to_load"]);
});

test("a few tests that changed in place are a task, and many or private ones are none", async () => {
  const changed = (count) =>
    Object.fromEntries(
      Array.from({ length: count }, (_, at) => [`test_${at}`, ["assert f(1)", "assert f(2)", "failed"]]),
    );
  expect(await fairOf(changed(2))).toEqual(["test_0", "test_1"]);
  await expect(fairOf(changed(4))).rejects.toMatchObject({ reason: "unknowable" });
  await expect(fairOf({ test_a: ["", "assert app._CACHE", "failed"] })).rejects.toMatchObject({ reason: "unknowable" });
});
