import { expect, test } from "vitest";
import { commandArm, pinned, testPool } from "../support/trial.ts";
import { gradeScript } from "./trial.ts";

test("exit codes, output, rewards, metrics and time limits", async () => {
  const cases = [
    [{ run: "test -f made" }, 1],
    [{ run: "exit 3" }, 0],
    [{ run: "exit 3", exitCode: 3 }, 1],
    [{ run: "echo a; echo b >&2", contains: ["a", "b"], notMatches: "^c" }, 1],
    [{ run: "echo not ok", notContains: "not ok" }, 0],
    [{ run: "echo .25 >/tmp/logs/r; exit 1", reward: "/tmp/logs/r" }, 0.25],
    [{ run: `echo '{"reward":0.5,"ms":7}' >"r 2.json"`, reward: ["r.txt", "r 2.json"] }, 0.5],
    [{ run: "echo 7 >r.txt", reward: "r.txt" }, 0],
    [{ run: "true", reward: "planted.txt" }, 0],
    [{ run: "sleep 60", timeout: 0.2 }, 0],
    [{ run: "yes | head -c 20000000; echo end" }, 1],
    [{ run: "yes | head -c 9000000; echo bad; yes | head -c 9000", notContains: "bad" }, 0],
  ];
  const { checks } = await gradeScript("touch made; echo 1 >planted.txt", { checks: cases.map(([check]) => check) });
  expect(checks.map(({ name, score }) => [name, score])).toEqual(cases.map(([{ run }, score]) => [run, score]));
  expect(checks[6].metrics).toEqual({ reward: 0.5, ms: 7 });
  expect(checks[9].feedback).toContain("Stopped after 0.2 s");
  expect(checks[10].feedback).toMatch(/^[\s\S]{0,6010}end$/);
});

test("named tests", async () => {
  const report = `<?xml version="1.0"?><testsuites><testsuite name="outer"><testsuite name="inner">
    <testcase classname="tests.test_a.Suite" name="test_ok[a &amp; b&#233;]"/>
    <testcase classname="tests.test_a" name="test_bad"><failure message="1 != 2"/></testcase>
    <testcase classname="tests.test_a" name="test_off"><skipped/></testcase>
  </testsuite></testsuite></testsuites>`;
  const run = 'cp report.xml "$EVOLVE_JUNIT"; exit 1';
  const cases = [
    [{ run, tests: ["tests/test_a.py::Suite::test_ok[a & bé]", "outer > inner > test_ok[a*"] }, "2 of 2 tests passed"],
    [{ run, tests: "test_bad" }, "test_bad failed (1 != 2)"],
    [{ run, tests: "test_off" }, "test_off skipped"],
    [{ run, tests: "test_gone" }, "test_gone did not run"],
    [{ run, junit: "out.xml" }, "1 of 2 tests passed"],
    [{ run: "true", junit: "planted/*.xml" }, "No test ran"],
  ];
  const plant = `mkdir planted; echo '<testsuite><testcase name="a"/></testsuite>' >planted/a.xml`;
  const { checks } = await gradeScript(plant, {
    hidden: { "report.xml": report },
    checks: cases.map(([check]) => check),
  });
  expect(checks.map(({ feedback }) => feedback)).toEqual(cases.map(([, words]) => expect.stringContaining(words)));
  expect(checks.map(({ score }) => score)).toEqual([1, 0, 0, 0, 0, 0]);
});

test("the agent's own tests are recorded, see nothing hidden, and leave nothing behind", async () => {
  const { score, checks } = await gradeScript("echo 'test ! -e secret && touch planted' >mine.sh", {
    hidden: { secret: "" },
    checks: [{ run: "test -e planted" }, { run: "sh mine.sh", own: true }],
  });
  expect(checks.map((check) => check.score)).toEqual([0, 1]);
  expect(score).toBe(0);
});

test("patterns read git's own diff", async () => {
  const { checks } = await gradeScript(
    "echo bad >'é \"x\".js'; echo '++ b/ok' >>a.js; printf '\\0' >bin; rm gone; touch empty",
    {
      workspace: { "a.js": "bad\n", gone: "bad\n" },
      checks: ["é*", "a.js"].map((file) => ({ in: "diff", file, notContains: "bad" })),
    },
  );
  expect(checks.map(({ score }) => score)).toEqual([0, 1]);
});

test("a command costs one sandbox start, and other checks cost none", async () => {
  const { run, sandbox } = await testPool();
  const start = sandbox.run;
  let starts = 0;
  sandbox.run = (...args) => {
    starts++;
    return start(...args);
  };
  const startsFor = async (checks) => {
    starts = 0;
    const { outcome } = await run(await pinned({ checks }), commandArm("echo 1 >x; touch conftest.py"));
    expect(outcome.score).toBe(1);
    return starts;
  };
  expect(await startsFor([{ file: "x", matches: "1" }, { changed: "x" }])).toBe(1);
  expect(await startsFor([{ run: "test -f x" }])).toBe(2);
  expect(await startsFor([{ run: "cp x /tmp/r", reward: "/tmp/r" }])).toBe(2);
});
