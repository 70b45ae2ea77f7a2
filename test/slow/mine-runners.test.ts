import { execa } from "execa";
import { beforeAll, expect, test } from "vitest";
import { REGISTRIES, repository } from "../corpus/mining.ts";

beforeAll(() => execa("sh", ["scripts/system-packages.sh", "go:golang-go", "cargo:cargo", "pip3:python3-venv"]));

const manifest = (devDependencies) => JSON.stringify({ name: "sums", devDependencies });

/** In each, `source` gains `mul`, and the tests a case for it. */
const RUNNERS = {
  vitest: {
    start: { "package.json": manifest({ vitest: "3.2.4" }) },
    source: ["math.js", "export const add = (a, b) => a + b;\n", "export const mul = (a, b) => a * b;"],
    tests: [
      "math.test.js",
      'import { expect, test } from "vitest";\nimport * as math from "./math.js";\ntest("add", () => expect(math.add(1, 2)).toBe(3));\n',
      'test("mul <&>", () => expect(math.mul(2, 3)).toBe(6));',
    ],
    named: ["math.test.js::mul <&>", "math.test.js::add"],
  },
  jest: {
    start: { "package.json": manifest({ jest: "29.7.0" }) },
    source: ["math.js", "exports.add = (a, b) => a + b;\n", "exports.mul = (a, b) => a * b;"],
    tests: [
      "math.test.js",
      'const math = require("./math");\ntest("add", () => expect(math.add(1, 2)).toBe(3));\n',
      'test("mul <&>", () => expect(math.mul(2, 3)).toBe(6));',
    ],
    named: ["math.test.js::mul <&>", "math.test.js::add"],
  },
  pytest: {
    start: { "pyproject.toml": '[project]\nname = "sums"\nversion = "1"\ndependencies = ["six"]' },
    source: ["src/sums.py", "import six\ndef add(a, b):\n    return a + b\n", "def mul(a, b):\n    return a * b"],
    tests: [
      "tests/test_sums.py",
      "import sums\ndef test_add():\n    assert sums.add(1, 2) == 3\n",
      "def test_mul():\n    assert sums.mul(2, 3) == 6",
    ],
    named: ["tests.test_sums::test_mul", "tests.test_sums::test_add"],
  },
  "go test": {
    start: { "go.mod": "module sums\n\ngo 1.19\n" },
    source: [
      "sums/sums.go",
      "package sums\nfunc add(a, b int) int { return a + b }\n",
      "func mul(a, b int) int { return a * b }",
    ],
    tests: [
      "sums/sums_test.go",
      'package sums\nimport "testing"\nfunc TestAdd(t *testing.T) { if add(1, 2) != 3 { t.Fail() } }\n',
      'func TestMul(t *testing.T) { t.Run("a<&>", func(t *testing.T) { if mul(2, 3) != 6 { t.Fail() } }) }',
    ],
    named: ["TestAdd", "TestMul", "TestMul/a<&>"],
  },
  "cargo test": {
    start: { "Cargo.toml": '[package]\nname = "sums"\nversion = "0.1.0"\nedition = "2021"\n' },
    source: [
      "src/lib.rs",
      "pub fn add(a: i32, b: i32) -> i32 { a + b }\n",
      "pub fn mul(a: i32, b: i32) -> i32 { a * b }",
    ],
    tests: [
      "tests/sums.rs",
      "#[test]\nfn adds() { assert_eq!(sums::add(1, 2), 3); }\n",
      "#[test]\nfn multiplies() { assert_eq!(sums::mul(2, 3), 6); }",
    ],
    named: ["adds", "multiplies"],
  },
};

test.each(Object.entries(RUNNERS))(
  "mines a %s repository with no option given",
  async (_name, { start, source, tests, named }) => {
    const { commit, mine, taskOf } = repository(
      { ...start, [source[0]]: source[1], [tests[0]]: tests[1] },
      { env: REGISTRIES },
    );
    commit({ [source[0]]: source[1] + source[2], [tests[0]]: tests[1] + tests[2] }, "Multiply numbers");
    const { added, dropped } = await mine();
    expect(dropped).toMatchObject([{ reason: "no-parent" }]);
    const { prompt, checks } = taskOf(added[0].id);
    expect(prompt).toContain("`mul(a");
    expect(checks[0].tests.sort()).toEqual(named.sort());
  },
);
