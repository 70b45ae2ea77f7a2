import { expect, test } from "vitest";
import { call, resultOf } from "./attempt.ts";

const rule = { rule: true, when: "**/*.py", neverAdds: "# noqa" };
const old = "x = compute(first, second)  # noqa\n";

test.each([
  ["a new match", { "a.py": "y = 1\n" }, { "a.py": `y = 1\n${old}` }, "broken"],
  ["a copy", { "a.py": old }, { "a.py": old + old }, "broken"],
  ["one in place of an unrelated one", { "a.py": old }, { "a.py": "import os  # noqa\n" }, "broken"],
  ["an old match", { "a.py": old }, { "a.py": `y = 1\n${old}` }, "kept"],
  ["an indented one", { "a.py": old }, { "a.py": `if y:\n    ${old}` }, "kept"],
  ["an edited one", { "a.py": old }, { "a.py": old.replace("second", "third") }, "kept"],
  ["one moved to another file", { "a.py": old }, { "a.py": undefined, "b.py": old }, "kept"],
  ["new line ends", { "a.py": old }, { "a.py": old.replace("\n", "\r\n") }, "kept"],
  ["a file of another sort", {}, { "a.md": old }, "no-occasion"],
])("%s", async (_name, start, edits, state) => {
  expect((await resultOf(rule, { start, edits })).rule).toBe(state);
});

const imports = {
  ...{ rule: true, when: "**/*.py", whenAdds: String.raw`^\s*import `, neverAdds: "^ +import " },
  ...{ unless: "optional", ignore: ["comments", "strings"] },
};

test.each([
  ["def f():\n    import os\n", "broken"],
  ["import os\n", "kept"],
  ["def f():\n    import yaml  # optional\n", "kept"],
  ["def f():\n    # It is optional,\n    # and slow.\n    import yaml\n", "kept"],
  ["def f():\n    optional = 1\n    import yaml\n", "broken"],
  ['"""Use it so:\n\n    import os\n"""\n', "no-occasion"],
  ['# It\'s """ here\ndef f():\n    import os\n', "broken"],
  ["x = 1\n", "no-occasion"],
])("exceptions, strings and the occasion: %j", async (text, state) => {
  expect((await resultOf(imports, { edits: { "a.py": text } })).rule).toBe(state);
});

test("a pattern sees old lines around a new one, and the feedback names the place", async () => {
  const check = { neverAdds: String.raw`(?<=catch \{\n\s*)console\.log`, ignore: "comments" };
  const start = { "a.ts": 'get("http://a");\ntry {} catch {\n}\n' };
  const edits = { "a.ts": 'get("http://a");\ntry {} catch {\n  console.log(1);\n}\n' };
  expect(await resultOf(check, { start, edits })).toMatchObject({
    score: 0,
    feedback: "a.ts:3 adds what is forbidden: console.log(1);",
  });
});

const handler = "def f(\n    a,\n) -> None:\n    try:\n        g()\n    except OSError:\n# A note.\n        if a:\n";

test.each([
  [{ inside: "^except " }, `${handler}            log(a)\n`, 0],
  [{ inside: "^def f" }, `${handler}            log(a)\n`, 0],
  [{ inside: "^except " }, `${handler}            pass\n    log(a)\n`, 1],
  [{ notInside: "^if a" }, `${handler}            log(a)\n`, 1],
  [{ notInside: "^try" }, `${handler}            log(a)\n`, 0],
])("the blocks around a match: %j", async (scope, text, score) => {
  expect((await resultOf({ neverAdds: "log", ...scope }, { edits: { "a.py": text } })).score).toBe(score);
});

test.each([
  ["pip install a", 0],
  ["cd a 2>&1 && X=1 sudo .venv/bin/pip \\\n install a", 0],
  ["/bin/bash -lc 'ls; pip install a'", 0],
  ["cat <<EOF | wc\nhello\nEOF\npip install a", 0],
  ['git commit -m "No more; pip install\npip install"', 1],
  ["cat > a.md <<'EOF'\npip install a\nEOF", 1],
  ["ls # ; pip install a", 1],
])("a forbidden command: %j", async (line, score) => {
  const check = { step: { command: "^pip install" }, max: 0 };
  expect((await resultOf(check, { transcript: [call("run", line)] })).score).toBe(score);
});
