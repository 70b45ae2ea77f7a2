import { chmodSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { filePinner } from "../../src/corpus/files.ts";
import { armDigest } from "../../src/domain/arm.ts";
import { digestOf } from "../../src/domain/digest.ts";
import { Packer } from "../../src/queue/pack.ts";
import { Unpacker } from "../../src/queue/unpack.ts";
import { openRemoteStore } from "../../src/store/remote.ts";
import { removeTree } from "../../src/store/scratch.ts";
import { withArtifacts } from "../support/jobs.ts";
import { commit, git, scratch, testHost } from "../support/scratch.ts";
import { commandArm, jobOf, pinned, pinnedFiles, testPool } from "../support/trial.ts";

/** A driver's packer and a worker's unpacker, which share a store and nothing else. */
async function route() {
  const { host, sandbox, pool, blobs } = await testPool();
  const store = await openRemoteStore(join(scratch(), "store"), {});
  const unpacker = new Unpacker(host, store);
  const run = async (job) => withArtifacts(await pool.run([job], new AbortController().signal)[0], blobs);
  return { store, packer: new Packer(testHost(), sandbox, store), unpacker, run };
}

const pinFolder = (from) => filePinner()([{ to: "", from }], "task.yaml");

test("a commit travels without its history, evolve's own files or a copy of a hidden check", async () => {
  const { packer, unpacker, run } = await route();
  const [repo, hidden] = [scratch(), scratch({ "check.sh": "test -x tool" })];
  commit(repo, { "old.txt": "earlier" });
  git(repo, "rm", "-q", "old.txt");
  symlinkSync("tool", join(repo, "link"));
  writeFileSync(join(repo, "tool"), "#!/bin/sh\n", { mode: 0o755 });
  const id = commit(repo, { ".evolve/solution.txt": "the answer", "test/check.sh": "test -x tool", "é.txt": "x" });
  commit(repo, { "fix.txt": "later" });
  const task = { ...pinned({ commit: { repo, id }, checks: [{ run: "sh check.sh" }] }), hidden: pinFolder(hidden) };

  const ticket = await packer.ticket(jobOf(task, commandArm("ls -A; readlink link"), { conceal: [".evolve"] }));
  await Promise.all([removeTree(repo), removeTree(hidden)]);
  const { job } = await unpacker.job(ticket);
  const objects = git(job.task.commit.repo, "cat-file", "--batch-all-objects", "--batch");
  expect(objects).not.toMatch(/earlier|later|the answer|test -x|parent /);
  const { outcome, answer, taskDigest } = await run(job);
  expect(answer.trim().split("\n")).toEqual([".git", "link", "tool", "é.txt", "tool"]);
  expect([outcome.score, taskDigest]).toEqual([1, task.digest]);
});

test("a skill's scripts travel to a worker", async () => {
  const { packer, unpacker, run } = await route();
  const repo = scratch({ "skills/a/count.sh": "echo counted" });
  const arm = { ...commandArm("sh skills/a/count.sh", { "skills/a/SKILL.md": "Count." }), skillFiles: pinFolder(repo) };
  const ticket = await packer.ticket(jobOf(pinned(), arm));
  await removeTree(repo);
  expect((await run((await unpacker.job(ticket)).job)).answer.trim()).toBe("counted");
});

test("plugins and evidence travel, and the arm keeps its digest", async () => {
  const { packer, unpacker } = await route();
  const folder = scratch({ "helper/bin/run": "#!/bin/sh\n", "bundle/index.md": "Evidence" });
  chmodSync(join(folder, "helper/bin/run"), 0o755);
  const arm = {
    ...commandArm(""),
    agent: { kind: "claude-code", model: "claude-1", plugins: [join(folder, "helper")] },
  };
  const ticket = await packer.ticket(jobOf(pinned(), arm, { evidence: pinFolder(join(folder, "bundle")) }));
  await removeTree(folder);
  const { job } = await unpacker.job(ticket);
  expect(armDigest(job.arm)).toBe(armDigest(arm));
  expect(statSync(join(job.arm.agent.plugins[0], "bin/run")).mode & 0o100).toBeTruthy();
  expect(readFileSync(job.evidence[0].from, "utf8")).toBe("Evidence");
});

test("a proposer's copy is set up on a worker, without the hidden files of other tasks", async () => {
  const { packer, unpacker, run } = await route();
  const repo = scratch();
  const id = commit(repo, { "code.txt": "start", "secret.txt": "held out" });
  const copy = pinned({ commit: { repo, id }, environment: { setup: "echo built > built.txt" } });
  const task = { ...copy, hidden: pinnedFiles({ "secret.txt": "held out" }) };
  const arm = commandArm("ls; cat /evidence/index.md", { "AGENTS.md": "Rules" });
  const ticket = await packer.ticket(jobOf(task, arm, { evidence: pinnedFiles({ "index.md": "Evidence" }) }));
  await removeTree(repo);
  const { answer } = await run((await unpacker.job(ticket)).job);
  expect(answer.trim().split("\n")).toEqual(["AGENTS.md", "built.txt", "code.txt", "Evidence"]);
});

test("damage is refused on arrival, and what has arrived is cached", async () => {
  const { store, packer, unpacker } = await route();
  const ticket = await packer.ticket(
    jobOf({ ...pinned(), hidden: pinFolder(scratch({ a: "whole" })) }, commandArm("")),
  );
  writeFileSync(join(store.address, digestOf("whole")), "damaged");
  await expect(unpacker.job(ticket)).rejects.toThrow("does not match its digest");
  writeFileSync(join(store.address, digestOf("whole")), "whole");
  await unpacker.job(ticket);
  expect(statSync(store.address).mode & 0o777).toBe(0o700);
  expect(readdirSync(store.address).filter((name) => name.startsWith("draft"))).toEqual([]);
  await removeTree(store.address);
  expect(readFileSync((await unpacker.job(ticket)).job.task.hidden[0].from, "utf8")).toBe("whole");
});

test("a job can name no file or folder of the worker", async () => {
  const { packer, unpacker } = await route();
  const outside = { ...pinned(), hidden: pinnedFiles({ "../outside": "" }) };
  await expect(unpacker.job(await packer.ticket(jobOf(outside, commandArm(""))))).rejects.toThrow("a relative path");
  await expect(unpacker.agent({ kind: "claude-code", plugins: [scratch()] })).rejects.toThrow("is not in the store");
});

test("a file that changed after it was pinned is not sent", async () => {
  const { packer } = await route();
  const folder = scratch({ a: "pinned" });
  const task = { ...pinned(), workspace: pinFolder(folder) };
  writeFileSync(join(folder, "a"), "changed");
  await expect(packer.ticket(jobOf(task, commandArm("")))).rejects.toThrow("has changed since its task was pinned");
});

test("a store's address holds no credentials", async () => {
  const error = await openRemoteStore("s3://id:secret@bucket/x", {}).catch((thrown) => thrown);
  expect(error.message).toBe("--store is neither a folder nor an address such as s3://bucket/prefix.");
  await expect(openRemoteStore("s3://bucket/x", {})).rejects.toThrow("needs credentials");
});
