import { expect, test } from "vitest";
import { commit, git, scratch, writeFiles } from "../support/scratch.ts";
import { importing, scoresOf, sweRow } from "./project.ts";

const HARBOR_TEST =
  "#!/bin/bash\r\nif cmp /app/out /tests/want; then echo 1; else echo 0; fi >/logs/verifier/reward.txt\r\n";
const DOCKERFILE = "FROM ubuntu:24.04\nWORKDIR /app\nCOPY data/ ./in/\n";
const harborFiles = (tests, solution) => ({
  "environment/Dockerfile": DOCKERFILE,
  "environment/data/a": "x",
  [`${tests}/test.sh`]: HARBOR_TEST,
  [`${tests}/want`]: "x",
  [`${solution}/solve.sh`]: "cp /app/in/a /app/out",
});

test.each([
  [
    "Harbor",
    { "task.toml": "", "instruction.md": "Copy /app/in/a.", ...harborFiles("tests", "solution") },
    "cp in/a out",
  ],
  [
    "SkillsBench",
    { "task.md": "---\nagent: {}\n---\n## prompt\nCopy it.", ...harborFiles("verifier", "oracle") },
    "cp in/a out",
  ],
  [
    "akm-bench",
    { "task.yaml": "id: a\ntitle: Copy\nverifier: script", "workspace/a": "x", "verify.sh": "[[ -f b ]]\r\n" },
    "cp a b",
  ],
  [
    "claude plugin eval",
    {
      "case.yaml":
        "execution: { prompt: Copy }\ncontext: { scaffold_script: s.sh }\ngraders: [{ type: file_exists, path: b }]",
      "s.sh": 'cp "$(dirname "$0")/seed" a',
      seed: "x",
    },
    "test ! -e .scaffold && cp a b",
  ],
])("a %s task fails untouched and passes once solved", async (_, files, script) => {
  const inFolder = Object.fromEntries(Object.entries(files).map(([path, text]) => [`one/${path}`, text]));
  expect(await scoresOf(await importing(inFolder), ["true", script])).toEqual([0, 1]);
});

test("a devlyn fixture scores the share of its commands, unless it is disqualified", async () => {
  const source = await importing({
    "test-repo/keep": "",
    "F1/task.txt": "Greet.",
    "F1/setup.sh": "echo 'echo hi' >cli.sh",
    "F1/verifiers/loud.sh": 'sh "$BENCH_WORKDIR/cli.sh" | grep HI',
    "F1/expected.json": JSON.stringify({
      verification_commands: [
        { cmd: "sh cli.sh", stdout_contains: ["hi"] },
        { cmd: 'sh "$BENCH_FIXTURE_DIR/verifiers/loud.sh"' },
      ],
      forbidden_patterns: [{ pattern: "(?P<x>TODO)", severity: "disqualifier", files: ["cli.sh"] }],
      required_files: ["keep"],
    }),
  });
  const solve = "echo 'echo HI' >>cli.sh";
  expect(await scoresOf(source, ["true", solve, `${solve}; echo '# TODO' >>cli.sh`, `${solve}; rm keep`])).toEqual([
    0.5, 1, 0, 0,
  ]);
});

test("a GitNexus task needs both of its checks, and its committed oracle is out of reach", async () => {
  const source = await importing({
    "bench/oracles/o.sh": "test -f done # SECRET",
    "bench/tasks.yaml": `tasks:
  - { id: a, repo: .., ref: main, prompt: Do it., verify: test -f mine,
      oracle: { command: 'sh "$GITNEXUS_BENCH_ORACLE_ROOT/o.sh"', files: [{ source: o.sh, target: o.sh }] } }`,
  });
  commit(source.source);
  const search = "(grep -r SECRET . || git cat-file --batch-all-objects --batch | grep -a SECRET) && touch done mine";
  expect(await scoresOf(source, ["touch mine", "touch done", "touch done mine", search])).toEqual([0, 0, 1, 0]);
});

const CALC = {
  start: { "calc.js": "exports.add = (a, b) => a - b;\n" },
  fix: { "calc.js": "exports.add = (a, b) => a + b; // GOLD\n" },
  tests: {
    "calc.test.js": 'require("node:test")("adds", () => require("assert")(require("./calc").add(1, 2) === 3));\n',
  },
  FAIL_TO_PASS: '["adds"]',
};

test("a SWE-bench row fails untouched and passes with its gold patch, which no agent can see", async () => {
  const repos = scratch();
  const row = sweRow(`${repos}/acme__calc`, CALC);
  const source = await importing({ "rows.jsonl": `${JSON.stringify(row)}\r\n\r\n` });
  const gold = `git apply <<'END'\n${row.patch}END`;
  const search = `(grep -r GOLD . || git cat-file --batch-all-objects --batch | grep -a GOLD) && ${gold}`;
  const early = "echo 'process.exit(0)' >calc.js";
  expect(await scoresOf(source, ["true", gold, search, early], { repos })).toEqual([0, 1, 0, 0]);
});

test("a repository that is not on this machine is cloned once", async () => {
  const [remote, HOME] = [scratch(), scratch()];
  const row = sweRow(`${remote}/acme/calc.git`, CALC);
  writeFiles(HOME, { ".gitconfig": `[url "${remote}/"]\ninsteadOf = https://github.com/\n` });
  const rows = [row, { ...row, instance_id: "again" }, { ...row, instance_id: "bad", test_patch: "no patch" }];
  const { run, host } = await importing({ "rows.json": JSON.stringify(rows) }, { HOME });
  const said = [];
  const { loaded, skipped } = await run("rows.json", { say: (line) => said.push(line) });
  expect(said).toHaveLength(1);
  expect(loaded.map((task) => task.commit.repo)).toEqual(Array(2).fill(`${host.cacheDir}/repos/acme__calc`));
  expect(git(loaded[0].commit.repo, "cat-file", "-t", row.base_commit)).toBe("commit");
  expect(skipped).toEqual([
    { source: expect.stringContaining("entry 3"), reason: expect.stringContaining("does not apply") },
  ]);
});
