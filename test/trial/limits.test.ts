import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { scratch } from "../support/scratch.ts";
import { commandArm, jobOf, pinned, testPool } from "../support/trial.ts";

const stoppedFor = (text) => ({ kind: "scored", score: 0, checks: [{ feedback: expect.stringContaining(text) }] });
const limited = (limits, checks = [{ run: "true" }]) => pinned({ environment: { limits }, checks });

test.each([
  "cat /dev/zero > /tmp/one",
  "for i in 1 2 3; do head -c 8M /dev/zero > ~/$i; done; sleep 600",
  "seq 6000 | xargs touch; sleep 600",
])("an agent that writes past its limit has failed: %s", async (script) => {
  const { run } = await testPool();
  expect((await run(limited({ diskMb: 20 }), commandArm(script))).outcome).toMatchObject(stoppedFor("diskMb"));
});

test("the start state's files are not the agent's writing, and a check is held to the limit too", async () => {
  const { run } = await testPool();
  const task = limited({ diskMb: 2 }, [{ run: "test -s new" }, { run: "cat /dev/zero > big" }]);
  const workspace = pinned({ workspace: { large: "x".repeat(3e6) } }).workspace;
  const { outcome } = await run({ ...task, workspace }, commandArm("head -c 1500K /dev/zero > new"));
  expect(outcome.checks).toMatchObject([{ score: 1 }, { score: 0, feedback: expect.stringContaining("diskMb") }]);
});

test.each([
  `for i in 1 2 3 4; do perl -e 'vec($x, 4e7, 8) = 1; sleep 600' & done; wait`,
  "head -c 120M /dev/zero > /dev/shm/held; sleep 600",
])("memory is limited for the whole trial: %s", async (script) => {
  const { run } = await testPool();
  expect((await run(limited({ memoryMb: 100 }), commandArm(script))).outcome).toMatchObject(stoppedFor("memoryMb"));
});

/** Runs the scripts one after another, with the cache on a tmpfs of 30 MB. `beside` runs outside any sandbox. */
async function onSmallTmpfs(task, scripts, beside = "true") {
  const home = scratch();
  const driver = [process.execPath, "--import=tsx", join(import.meta.dirname, "promises.script.ts")];
  const mounted = `mount -t tmpfs -o size=30m none "$HOME" && { (${beside}) >/dev/null 2>&1 & exec "$@"; }`;
  const { stdout } = await execa("unshare", ["-m", "sh", "-c", mounted, "sh", ...driver], {
    env: { PATH: process.env.PATH, HOME: home },
    extendEnv: false,
    input: JSON.stringify(scripts.map((script) => jobOf(pinned(task), commandArm(script)))),
  });
  return JSON.parse(stdout);
}
const asRoot = test.runIf(process.getuid() === 0);

asRoot("by default no agent can fill a small disk, or pass an edit on through a mapped file", async () => {
  const edit = `python3 -c "import mmap; f = open('a', 'r+b'); m = mmap.mmap(f.fileno(), 0); m[0]; m[0] = 98"`;
  const [greedy, mapping, next] = await onSmallTmpfs({ workspace: { a: "a\n" } }, [
    "cat /dev/zero > big",
    edit,
    "cat a",
  ]);
  expect(greedy.outcome).toMatchObject(stoppedFor("10 MB"));
  expect(mapping.patch).toContain("-a\n+b\n");
  expect(next.answer).toBe("a\n");
});

asRoot("a disk that something else fills is a fault", async () => {
  const neighbour = `for i in $(seq 600); do find ~ -name started | grep . && break; sleep 0.1; done
    head -c $(( $(df --output=avail -k ~ | tail -1) - 200 ))K /dev/zero > ~/full`;
  const [{ outcome }] = await onSmallTmpfs({}, ["touch started; sleep 600"], neighbour);
  expect(outcome).toMatchObject({ kind: "fault", message: expect.stringContaining("is full") });
});
