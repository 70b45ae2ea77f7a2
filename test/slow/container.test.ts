import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { openSandbox } from "../../src/sandbox/open.ts";
import { keepsPromises } from "../sandbox/promises.ts";
import { node, openRig, PATIENTLY, runIn, sh, sleeper } from "../sandbox/rig.ts";
import { importImage } from "../support/images.ts";
import { scratch, testHost, writeFiles } from "../support/scratch.ts";

const name = `localhost/evolve-test-${randomUUID()}`;
/** The first lacks libraries that Node needs, as an Alpine image does. The second works in /app, as Harbor's do. */
const [bare, app] = [`${name}:bare`, `${name}:app`];

const podman = (...args) => execa("podman", args);

beforeAll(async () => {
  await execa("sh", ["scripts/system-packages.sh", "runc:runc", "podman:podman", "buildah:buildah"]);
  await importImage(podman, bare);
  const changes = ["WORKDIR=/app", "ENV=FROM_IMAGE=yes", "ENV=PATH=/tools:/bin", 'ENTRYPOINT=["/no-such-program"]'];
  await importImage(podman, app, { linked: [process.execPath], files: { "app/main.py": "start\n" }, changes });
});

afterAll(() => podman("rmi", "--force", bare, app));

const idOf = async (image) => (await execa("podman", ["image", "inspect", "--format={{.Id}}", image])).stdout;
const containersOf = async (id) => (await execa("podman", ["ps", "-aq", `--filter=ancestor=${id}`])).stdout;
const open = (kind = "podman") => openSandbox(testHost({ HOME: process.env.HOME }), { kind });

describe.each([
  ["in /workspace", bare],
  ["in /app", app],
])("podman, with an image that works %s", (_, image) => {
  const startDelays = [0, 150, 10, 40, 80, 300, 200, 250];
  keepsPromises({ kind: "podman", who: "root", environment: { image }, startDelays });
});

test("takes a task with an image from bubblewrap, and names the image by its digest", async () => {
  const sandbox = await open("bubblewrap");
  const id = await idOf(app);
  expect(await sandbox.describe({ image: app })).toBe(`podman sha256:${id}`);
  expect(await sandbox.describe({})).toBe("bubblewrap");
});

test("starts from the image's work folder, and shows the workspace there", async () => {
  const sandbox = await open();
  const workspace = scratch();
  const environment = { image: app, mounts: [{ from: scratch({ dep: "dep\n" }), to: "deps" }] };
  await sandbox.seed(environment, workspace);
  const script =
    "pwd; cat main.py /app/deps/dep; echo edit > /app/main.py; cat /workspace/main.py; echo $FROM_IMAGE $PATH";
  const { stdout } = await runIn(sandbox, sh(script, { workspace, environment }));
  expect(stdout).toBe("/app\nstart\ndep\nedit\nyes /tools:/bin:/opt/evolve\n");
  expect(readFileSync(join(workspace, "main.py"), "utf8")).toBe("edit\n");

  const empty = scratch();
  await sandbox.seed({ image: bare }, empty);
  expect(readdirSync(empty)).toEqual([]);
});

test("limits the memory, processes and CPU of the whole trial", async () => {
  const sandbox = await open();
  const limited = (limits, command) => runIn(sandbox, { ...command, environment: { image: app, limits } });

  const hog = `node -e 'kept = Buffer.alloc(150e6, 1); setTimeout(() => console.log("lived"), 5000)'`;
  expect((await limited({ memoryMb: 256 }, sh(hog))).stdout).toBe("lived\n");
  expect((await limited({ memoryMb: 256 }, sh(`${hog} & ${hog}; wait`))).stdout).not.toBe("lived\nlived\n");

  const forks = sh("n=0; while [ $n -lt 60 ]; do sleep 60 & n=$((n + 1)); done; echo all");
  expect((await limited({ processes: 100 }, forks)).stdout).toBe("all\n");
  expect((await limited({ processes: 20 }, forks)).stdout).toBe("");

  const quota = sh("cd /sys/fs/cgroup; cat cpu.max cpu/cpu.cfs_quota_us");
  expect((await limited({ cpus: 0.5 }, quota)).stdout).toMatch(/^50000\b/);
});

test("builds a Dockerfile once, without the answers beside it, and again when its context changes", async () => {
  const task = scratch({
    Dockerfile: `FROM ${bare}\nCOPY . /testbed\nWORKDIR /testbed\n`,
    "task.yaml": "prompt: x",
    "hidden/check.sh": "answer",
    code: randomUUID(),
  });
  const environment = { dockerfile: join(task, "Dockerfile") };
  const said = [];
  const describeAfresh = async () => {
    const host = { ...testHost({ HOME: process.env.HOME }), log: { info: (line) => said.push(line) } };
    const sandbox = await openSandbox(host, { kind: "podman" });
    const [name] = await Promise.all([sandbox.describe(environment), sandbox.describe(environment)]);
    onTestFinished(() => execa("podman", ["rmi", "--ignore", name.split(" ")[1]]));
    return { sandbox, name };
  };

  const first = await describeAfresh();
  expect((await runIn(first.sandbox, node("console.log(process.cwd())", { environment }))).stdout).toBe("/testbed\n");
  const seeded = scratch();
  await first.sandbox.seed(environment, seeded);
  expect(readdirSync(seeded).sort()).toEqual(["Dockerfile", "code"]);
  expect((await describeAfresh()).name).toBe(first.name);
  expect(said).toHaveLength(1);

  await execa("podman", ["rmi", first.name.split(" ")[1]]);
  expect((await describeAfresh()).name).toBe(first.name);
  writeFiles(task, { code: randomUUID() });
  expect((await describeAfresh()).name).not.toBe(first.name);
});

test("says why a Dockerfile does not build", async () => {
  const dockerfile = join(scratch({ Dockerfile: `FROM ${bare}\nCOPY missing-file /\n` }), "Dockerfile");
  await expect((await open()).describe({ dockerfile })).rejects.toThrow(/could not build.*missing-file/s);
});

test("removes the container of a driver that was killed", async () => {
  const { start } = openRig({ kind: "podman", who: "root", environment: { image: app } });
  const { command, count } = sleeper();
  const id = await idOf(app);
  const driver = start([sh(command)]);
  await expect.poll(count, PATIENTLY).toBe(1);
  expect(await containersOf(id)).not.toBe("");
  driver.kill("SIGKILL");
  await expect.poll(() => containersOf(id), PATIENTLY).toBe("");
});
