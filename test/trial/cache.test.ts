import { existsSync, readdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { digestOf } from "../../src/domain/digest.ts";
import { openScratch } from "../../src/store/scratch.ts";
import { scratch, testHost } from "../support/scratch.ts";
import { commandArm, pinned, testPool } from "../support/trial.ts";

/** A task whose setup writes half a megabyte, different each time that it runs. */
const installing = (name) =>
  pinned({
    workspace: { ".gitignore": "deps\n", name },
    environment: { setup: "head -c 500K /dev/urandom > deps" },
  });
const stampOf = async ({ run }, task) => (await run(task, commandArm("cksum deps"))).answer;
const kilobytesOf = async ({ cacheDir }) => Number.parseInt((await execa("du", ["-sk", cacheDir])).stdout, 10);

async function stampsOf(host, ...tasks) {
  const pool = await testPool({ host });
  const stamps = [];
  for (const task of tasks) stamps.push(await stampOf(pool, task));
  await pool.pool.close();
  return stamps;
}

test("the least recently used start states make way, but never under a process that may use them", async () => {
  const host = testHost({ EVOLVE_CACHE_MB: "1" });
  const [old, recent] = [installing("old"), installing("recent")];
  const busy = await testPool({ host });
  const oldStamp = await stampOf(busy, old);
  const [recentStamp] = await stampsOf(host, recent);
  expect([await stampOf(busy, old), await stampOf(busy, recent)]).toEqual([oldStamp, recentStamp]);
  await busy.pool.close();

  expect(await kilobytesOf(host)).toBeLessThan(1024);
  const [second, first] = await stampsOf(host, recent, old);
  expect([second === recentStamp, first === oldStamp]).toEqual([true, false]);
});

test.each([-400, 400])("what was last used %i days from now is evicted", async (days) => {
  const host = testHost();
  const [old, recent] = [installing("old"), installing("recent")];
  const before = await stampsOf(host, old, recent);
  const then = Date.now() / 1000 + days * 86_400;
  for (const path of readdirSync(host.cacheDir, { recursive: true })) utimesSync(join(host.cacheDir, path), then, then);
  await stampsOf(host, recent);
  expect((await stampsOf(host, old, recent)).map((stamp, at) => stamp === before[at])).toEqual([false, true]);
});

test("start states that differ by one file share most of their repository, which git finds sound", async () => {
  const host = testHost();
  const noise = (seed) => Array.from({ length: 500 }, (_, line) => digestOf(`${seed} ${line}`)).join("\n");
  const files = Object.fromEntries(Array.from({ length: 60 }, (_, at) => [`src/${at}`, noise(at)]));
  const { run } = await testPool({ host });
  const sizes = [];
  for (const version of "123456") {
    const task = pinned({ workspace: { ...files, "src/7": version } });
    const { outcome, answer } = await run(
      task,
      commandArm("git status --porcelain && git fsck && git show HEAD:src/7"),
    );
    expect([outcome.exitCode, answer]).toEqual([0, version]);
    sizes.push(await kilobytesOf(host));
  }
  expect(sizes.at(-1)).toBeLessThan(1.3 * sizes[0]);
});

test("a scratch folder is removed only if no process holds it", async () => {
  const parent = scratch({ "process-1-dead/file": "" });
  const [first, second] = [await openScratch(parent), await openScratch(parent)];
  expect([join(parent, "process-1-dead"), first.path, second.path].map(existsSync)).toEqual([false, true, true]);
  await Promise.all([first.close(), second.close()]);
  expect(readdirSync(parent)).toEqual([]);
});

test.runIf(process.getuid() === 0)("a process in another container leaves a live scratch folder alone", async () => {
  const parent = scratch({ "process-left/file": "" });
  const own = await openScratch(parent);
  const module = JSON.stringify(join(import.meta.dirname, "../../src/store/scratch.ts"));
  const script = `import(${module}).then(({ openScratch }) => openScratch(process.argv[1])).then((one) => one.close())`;
  await execa("unshare", ["--pid", "--fork", "--mount-proc", process.execPath, "--import=tsx", "-e", script, parent]);
  expect(readdirSync(parent).map((name) => join(parent, name))).toEqual([own.path]);
  await own.close();
});
