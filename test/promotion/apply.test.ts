import { chmodSync, cpSync, existsSync, lstatSync, mkdtempSync, rmSync, statSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { digestOfRecord } from "../../src/domain/record.ts";
import { ordinaryUser, USERS } from "../support/ordinary-user.ts";
import { project, projectAt, projectFiles, treeOf } from "../support/project.ts";
import { commit, git, scratch } from "../support/scratch.ts";

const RECORD = "generations/0001/promotion.json";
const TASK = "corpora/main/holdout-0";
const inDays = (days) => new Date(Date.now() + days * 86_400_000).toISOString();

const measured = mkdtempSync(join(tmpdir(), "evolve-test-"));
afterAll(() => rmSync(measured, { recursive: true }));

/** A copy, at another path, of a project whose first generation promoted. */
async function promoted() {
  if (!existsSync(join(measured, RECORD))) {
    const original = project({ files: { [`${TASK}/hidden/extra.txt`]: "x", [`${TASK}/workspace/a.txt`]: "a" } });
    await original.json();
    cpSync(original.home, measured, { recursive: true, filter: (path) => !path.endsWith("/evidence") });
  }
  const copy = projectAt(scratch());
  cpSync(measured, copy.home, { recursive: true });
  return copy;
}

/** Edits the record and gives it a matching digest, so that only the rule under test can refuse it. */
const resealed =
  (edit) =>
  ({ readJson, write }) => {
    const record = readJson(RECORD);
    edit(record);
    write({ [RECORD]: JSON.stringify({ ...record, digest: digestOfRecord(record) }) });
  };
const replaced =
  (path, from, to) =>
  ({ read, write }) =>
    write({ [path]: read(path).replace(from, to) });
const written =
  (path, text) =>
  ({ write }) =>
    write({ [path]: text });
const removed =
  (path) =>
  ({ home }) =>
    rmSync(join(home, path), { recursive: true });
const linkedOut = ({ home }) => {
  rmSync(join(home, "AGENTS.md"));
  symlinkSync(join(scratch({ "AGENTS.md": "# Rules\n" }), "AGENTS.md"), join(home, "AGENTS.md"));
};
const allFailed = ({ log }) => {
  for (const event of log) if (event.result) event.result.score = 0;
};
const withoutFirstPair = (record) => {
  const ids = record.log.flatMap(({ trial }) => (trial?.pair === 0 ? trial.id : []));
  record.log = record.log.filter((event) => !ids.includes((event.trial ?? event).id));
};

test.each([
  ["an unknown schema", replaced(RECORD, '"schemaVersion": 1', '"schemaVersion": 2'), /unknown schema/],
  ["a torn record", replaced(RECORD, /"decision"[\s\S]*/, ""), /unknown schema/],
  ["an expired record", resealed((record) => Object.assign(record, { expiresAt: inDays(-1) })), /expired/],
  ["a future date", resealed((record) => Object.assign(record, { createdAt: inDays(1) })), /future/],
  ["an over-long life", resealed((record) => Object.assign(record, { expiresAt: inDays(91) })), /too long a life/],
  ["another verdict", resealed((record) => Object.assign(record, { decision: "keep_incumbent" })), /not promote/],
  ["a log with other scores", resealed(allFailed), /does not reproduce/],
  ["a log that lacks a pair", resealed(withoutFirstPair), /not the gate's own/],
  ["a log cut short", resealed((record) => record.log.splice(4)), /unfinished/],
  ["another gate version", resealed((record) => record.test.gateVersion++), /gate version/],
  ["another agent version", resealed((record) => Object.assign(record.test.agent, { version: "0" })), /agent version/],
  ["another sandbox", resealed((record) => Object.assign(record.test.tasks[0], { sandbox: "none" })), /sandbox/],
  ["any other edit", replaced(RECORD, '"simulated": false', '"simulated": true'), /own digest/],
  ["a run that wrote no record", removed(RECORD), /unfinished/],
  ["a weaker policy", replaced("evolve.yaml", /$/, "gate: { alpha: 0.01 }\n"), /weaker/],
  ["another model", replaced("evolve.yaml", "script-1", "script-2"), /agent's model/],
  ["another proposer", replaced("evolve.yaml", "model: proposer-1", "model: proposer-2"), /proposer's model/],
  ["an edited overlay", written("generations/0001/overlay/AGENTS.md", "other"), /overlay/],
  ["a file added to the overlay", written("generations/0001/overlay/run.sh", "other"), /overlay/],
  ["an edited bundle", written("generations/0001/bundle/index.md", "other"), /bundle.*index\.md/],
  ["an edited trial log", written("generations/0001/trials.jsonl", ""), /trial log/],
  ["an edited destination", written("AGENTS.md", "# Mine\n"), /AGENTS\.md changed/],
  ["a destination linked out of the repository", linkedOut, /outside the repository/],
  ["another prompt", replaced(`${TASK}/task.yaml`, "alpha", "beta"), /prompt of the task holdout-0/],
  ["other checks", replaced(`${TASK}/task.yaml`, "test -f", "test -e"), /checks of the task/],
  ["other hidden files", written(`${TASK}/hidden/extra.txt`, "y"), /hidden files/],
  ["another start state", written(`${TASK}/workspace/a.txt`, "b"), /start state/],
  ["other dependencies", replaced("evolve.yaml", /$/, "environment: { setup: 'true' }\n"), /dependencies/],
  ["a task that is gone", removed(TASK), /no longer in the corpus/],
])("apply refuses %s, names the cause and writes nothing", async (_name, tamper, cause) => {
  const copy = await promoted();
  tamper(copy);
  const before = treeOf(copy.home);
  const { exitCode, stderr } = await copy.evolve("apply", RECORD);
  expect([exitCode, stderr]).toEqual([1, expect.stringMatching(cause)]);
  expect(treeOf(copy.home)).toEqual(before);
});

test("a copied generation applies in another clone, whatever tasks were added, as an ordinary diff", async () => {
  const copy = await promoted();
  copy.write({ "corpora/main/new/task.yaml": "prompt: gamma\nchecks: [{ run: 'false' }]\n" });
  commit(copy.home);
  await copy.json("apply", "1");
  expect(git(copy.home, "status", "--porcelain")).toBe(" M AGENTS.md");
  expect((await copy.evolve("apply", RECORD)).stderr).toMatch(/already applied/);

  copy.write({ "AGENTS.md": "edited since" });
  expect((await copy.evolve("rollback")).exitCode).toBe(1);
  expect(copy.read("AGENTS.md")).toBe("edited since");
});

const skill = (body) => `---\nname: one\ndescription: A skill.\n---\n${body}\n`;
const WIDE = {
  "AGENTS.md": "\uFEFF# Rules\r\n",
  ".claude/skills/one/SKILL.md": skill("Old."),
  ".agents/skills/one/SKILL.md": skill("Old."),
  "skills/dead/notes.md": "Dead weight.\n",
  "overlays/good/.claude/skills/one/SKILL.md": skill("New."),
  "overlays/good/skills/dead/notes.md.removed": "",
  "overlays/good/skills/née/deep/new file.md": "Added.\n",
};
const outsideData = (home) => Object.entries(treeOf(home)).filter(([path]) => !/^(evidence|generations)/.test(path));

test("apply keeps line ends, modes and links and writes every mirror, and rollback restores the exact bytes", async () => {
  const { home, json, read } = project({ files: WIDE, config: { targets: ["*.md", "**/skills/**/*.md"] } });
  symlinkSync("AGENTS.md", join(home, "CLAUDE.md"));
  chmodSync(join(home, "AGENTS.md"), 0o640);
  const before = outsideData(home);
  await json("--overlay", "overlays/good", "--apply");
  expect(read("AGENTS.md")).toBe("\uFEFF# Rules\r\nalpha\r\n");
  expect(statSync(join(home, "AGENTS.md")).mode & 0o777).toBe(0o640);
  expect(lstatSync(join(home, "CLAUDE.md")).isSymbolicLink()).toBe(true);
  expect(read(".agents/skills/one/SKILL.md")).toBe(skill("New."));
  expect(read("skills/née/deep/new file.md")).toBe("Added.\n");
  expect(existsSync(join(home, "skills/dead/notes.md"))).toBe(false);

  await json("rollback");
  expect(outsideData(home)).toEqual(before);
  expect(existsSync(join(home, "skills/née"))).toBe(false);
});

describe.each(USERS)("as %s", (who) => {
  test("apply writes all of the files or none", async () => {
    const user = ordinaryUser(who);
    const home = scratch({ ...projectFiles(), ...WIDE });
    user.own(home);
    expect((await user.evolve(["--overlay", "overlays/good"], { cwd: home })).exitCode).toBe(0);
    // Not even root can make a folder through a dangling link, and that file is the last to be written.
    symlinkSync("nowhere", join(home, "skills/née"));
    const before = outsideData(home);
    expect((await user.evolve(["apply", RECORD], { cwd: home })).exitCode).toBe(3);
    expect(outsideData(home)).toEqual(before);

    rmSync(join(home, "skills/née"));
    expect((await user.evolve(["apply", RECORD], { cwd: home })).exitCode).toBe(0);
    expect(treeOf(home)[".claude/skills/one/SKILL.md"]).toBe(skill("New."));
  });
});
