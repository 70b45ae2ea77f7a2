import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { commandArm, jobOf, pinned } from "../support/jobs.ts";
import { ordinaryUser, USERS } from "../support/ordinary-user.ts";
import { commit, git, scratch, writeFiles } from "../support/scratch.ts";

async function runAs(user, jobs) {
  const input = JSON.stringify(Object.values(jobs));
  const { stdout, stderr } = await user.script(join(import.meta.dirname, "promises.script.ts"), [], { input });
  expect(stderr).toBe("");
  return Object.fromEntries(JSON.parse(stdout).map((result, at) => [Object.keys(jobs)[at], result]));
}

describe.each(USERS)("as %s", (who) => {
  test("an agent finds no hidden file, no history, no other trial and no home", async () => {
    const [user, repo] = [ordinaryUser(who), scratch()];
    const hidden = { "tests/check.sh": "true # SECRET-hidden\n" };
    commit(repo, { "old.txt": "SECRET-past" });
    git(repo, "rm", "-q", "old.txt");
    const id = commit(repo, {
      "a.txt": "VISIBLE-start",
      ".gitignore": "out\n",
      "corpora/t": "SECRET-corpus",
      ...hidden,
    });
    commit(repo, { "a.txt": "SECRET-future" }, "SECRET-message");
    writeFiles(user.home, { "notes.txt": "SECRET-home" });
    user.own(repo, user.home);

    const hide =
      "mkdir -p out/d; for f in out/d/x .git/x .git/objects/x a.txt; do cat tests/check.sh >> $f; done; chmod 0 out/d out";
    const task = pinned({ commit: { repo, id }, hidden, checks: [{ run: `sh tests/check.sh && { ${hide}; }` }] });
    const search = `grep -rhoE '(SECRET|VISIBLE)-[a-z]+' . .. ~ /tmp ${user.home} ${repo} --exclude-dir=usr --exclude-dir=proc --exclude-dir=sys --exclude-dir=dev --exclude-dir=opt --exclude-dir=etc
      git cat-file --batch-all-objects --batch | grep -aoE '(SECRET|VISIBLE)-[a-z]+'`;
    const job = (script) => jobOf(task, commandArm(script), { conceal: ["corpora"] });
    const { earlier, later } = await runAs(user, {
      earlier: job("echo SECRET-trial | tee note ~/note /tmp/note; git add -A; git commit -qm SECRET-trial"),
      later: job(search),
    });
    expect(earlier.outcome, earlier.outcome.message).toMatchObject({ score: 1, exitCode: 0 });
    expect([...new Set(later.answer.trim().split("\n"))]).toEqual(["VISIBLE-start"]);
  });

  test("what an agent leaves cannot reach outside, or stand in for a hidden file", async () => {
    const [user, outside] = [ordinaryUser(who), scratch({ secret: "SECRET" })];
    user.own(outside);
    const task = pinned({
      workspace: { "a.txt": "a\n" },
      hidden: { "tests/check.sh": "echo real; exit 1", "top.sh": "exit 1" },
      checks: [{ run: "sh tests/check.sh" }, { run: "sh top.sh" }],
    });
    const script = `ln -s ${outside} tests; ln -s ${outside}/secret link; mkdir top.sh; mkfifo .gitignore
      git config core.fsmonitor 'touch ${outside}/ran'; truncate -s 900M sparse; printf '\\0' > binary
      mkdir locked; echo in > locked/file; chmod 0 locked/file locked .`;
    const { messy, next } = await runAs(user, {
      messy: jobOf(task, commandArm(script)),
      next: jobOf(task, commandArm("ls -A")),
    });
    expect(messy.outcome, messy.outcome.message).toMatchObject({ kind: "scored", score: 0, exitCode: 0 });
    expect(messy.outcome.checks[0].feedback).toContain("real");
    expect(messy.patch).toContain("+++ b/locked/file\n@@ -0,0 +1,1 @@\n+in\n");
    expect(messy.patch).toContain(`+${outside}/secret\n`);
    expect(messy.patch).not.toContain("SECRET");
    expect(readdirSync(outside)).toEqual(["secret"]);
    expect(next.answer.trim().split("\n").sort()).toEqual([".git", "a.txt"]);
  });

  test("the agent's own troubles are failures, and the harness's are faults", async () => {
    const checks = [{ run: "sh work.sh", timeout: 1 }];
    const job = (script, task) => jobOf(pinned({ checks, ...task }), commandArm(script));
    const results = await runAs(ordinaryUser(who), {
      capped: job("echo true > work.sh; sleep 600", { caps: { seconds: 1 } }),
      hangs: job("echo sleep 600 > work.sh"),
      crashes: job("echo 'kill -SEGV $$' > work.sh"),
      tooDeep: job(`mkdir -p ${`${"d".repeat(200)}/`.repeat(25)}`),
      exits: job("echo true > work.sh; exit 3", { checks: [{ run: "sh work.sh" }] }),
      noSandbox: job("true", { environment: { mounts: [{ from: "/no/such/folder", to: "/deps" }] } }),
      noSetup: job("true", { environment: { setup: "false" } }),
    });
    expect(results).toMatchObject({
      capped: { outcome: { kind: "scored", score: 0, cap: "seconds" } },
      hangs: { outcome: { kind: "scored", score: 0 } },
      crashes: { outcome: { kind: "scored", score: 0 } },
      tooDeep: { outcome: { kind: "scored", score: 0, checks: [{ name: "workspace" }] } },
      exits: { outcome: { kind: "scored", score: 1, exitCode: 3 } },
      noSandbox: { outcome: { kind: "fault", cause: "harness", message: expect.stringContaining("/no/such/folder") } },
      noSetup: { outcome: { kind: "fault", cause: "harness" } },
    });
    expect(results.exits.usage.usd).toBeUndefined();
  });
});
