import { chmodSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { execaSync } from "execa";
import { expect, test } from "vitest";
import { environmentSchema } from "../../src/domain/environment.ts";
import { copyContext } from "../../src/sandbox/images.ts";
import { bubblewrapRemedy, openSandbox } from "../../src/sandbox/open.ts";
import { scratch, testHost } from "../support/scratch.ts";
import { runIn, sh } from "./rig.ts";

const BWRAP = execaSync("sh", ["-c", "command -v bwrap"]).stdout;

/** A machine whose only program is a `bwrap` that runs this script. */
function machineWith(script) {
  const PATH = scratch({ bwrap: `#!/bin/sh\n${script}\n` });
  chmodSync(join(PATH, "bwrap"), 0o755);
  return testHost({ PATH });
}

test.each([
  ["bubblewrap", /apt-get install bubblewrap.*--unsafe-no-sandbox/s],
  ["podman", /apt-get install podman/],
  ["docker", /podman or Docker/],
])("says how to get %s when it is missing", async (kind, hint) => {
  await expect(openSandbox(testHost({ PATH: scratch() }), { kind })).rejects.toMatchObject({
    code: "no-sandbox",
    message: `${kind} is not installed.`,
    hint: expect.stringMatching(hint),
  });
});

test("repeats what a bubblewrap that cannot start has said", async () => {
  const host = machineWith("echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1");
  await expect(openSandbox(host, { kind: "bubblewrap" })).rejects.toThrow(/uid map: Permission denied/);
});

test.each([
  [{ "kernel/apparmor_restrict_unprivileged_userns": "1" }, /apparmor_parser/],
  [{ "kernel/unprivileged_userns_clone": "0" }, /unprivileged_userns_clone=1/],
  [{ "user/max_user_namespaces": "0" }, /max_user_namespaces=15000/],
  [{}, /container.*seccomp=unconfined/],
])("names the fix for a kernel with %j", (settings, fix) => {
  expect(bubblewrapRemedy("bwrap: Permission denied", (name) => settings[name])).toMatch(fix);
});

test("works with a bubblewrap that lacks the newer options", async () => {
  const refuse = `for word; do case $word in --disable-userns|--size|--*overlay*) echo "bwrap: Unknown option $word" >&2; exit 1; esac; done`;
  const sandbox = await openSandbox(machineWith(`${refuse}\nexec ${BWRAP} "$@"`), { kind: "bubblewrap" });
  expect((await runIn(sandbox, sh("id -u"))).stdout).toBe("1000\n");
  expect(await sandbox.describe({})).toBe("bubblewrap");
});

test("refuses an image where there is no engine, or no sandbox", async () => {
  const sandbox = await openSandbox(machineWith(`exec ${BWRAP} "$@"`), { kind: "bubblewrap" });
  await expect(sandbox.describe({ image: "localhost/a" })).rejects.toThrow("podman is not installed.\ndocker is not");
  const none = await openSandbox(testHost(), { kind: "none" });
  await expect(none.describe({ image: "localhost/a" })).rejects.toMatchObject({ code: "image-needs-sandbox" });
});

test("refuses a mount that is missing, shows the answers or covers the workspace", async () => {
  const [HOME, repo] = [scratch(), scratch({ "node_modules/a": "" })];
  const sandbox = await openSandbox(testHost({ HOME }), { kind: "bubblewrap", conceal: [repo] });
  const outcome = (from, to) => sandbox.describe({ mounts: [{ from, to }] }).catch((error) => error.code);
  expect(await outcome(join(repo, "node_modules"), "node_modules")).toBe("bubblewrap");
  expect(await outcome(join(repo, "venv"), "venv")).toBe("mount-missing");
  expect(await outcome(repo, "/repo")).toBe("mount-reveals");
  expect(await outcome(HOME, "/me")).toBe("mount-reveals");
  expect(await outcome(join(repo, "node_modules"), ".")).toBe("mount-covers-workspace");
});

test.each([
  [{ env: { "NO SPACE": "x" } }],
  [{ env: { A: "\0" } }],
  [{ mounts: [{ from: "a", to: "../up" }] }],
  [{ image: "--privileged" }],
  [{ path: ["a:b"] }],
])("refuses the environment %j", (environment) => {
  expect(environmentSchema.safeParse(environment).success).toBe(false);
});

test("keeps answers and history out of an image's context, and out of its digest", async () => {
  const copy = async (files) => {
    const to = scratch();
    const digest = await copyContext(scratch({ Dockerfile: "FROM a", "src/hidden/ui.js": "", ...files }), to, []);
    return { digest, names: readdirSync(to, { recursive: true }).sort() };
  };
  const plain = await copy({});
  const answers = {
    "task.yaml": "",
    "hidden/a": "",
    "solution/a": "",
    ".git/HEAD": "",
    "evolve.yaml": "",
    "corpora/a": "",
  };
  expect(plain.names).toEqual(["Dockerfile", "src", "src/hidden", "src/hidden/ui.js"]);
  expect(await copy(answers)).toEqual(plain);
  expect((await copy({ "src/hidden/ui.js": "changed" })).digest).not.toBe(plain.digest);
});
