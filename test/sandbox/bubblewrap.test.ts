import { chmodSync, cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { openSandbox } from "../../src/sandbox/open.ts";
import { ordinaryUser, USERS } from "../support/ordinary-user.ts";
import { commit, scratch, testHost, writeFiles } from "../support/scratch.ts";
import { keepsPromises, runsPrograms } from "./promises.ts";
import { runIn, sh } from "./rig.ts";

const startDelays = [0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15];

describe.each(USERS)("bubblewrap, as %s", (who) => keepsPromises({ kind: "bubblewrap", who, startDelays }));

describe("no sandbox", () => runsPrograms({ kind: "none", who: "root" }));

describe("bubblewrap", () => {
  const open = (host = testHost(), conceal = []) => openSandbox(host, { kind: "bubblewrap", conceal });

  test("is an ordinary machine with an ordinary workspace", async () => {
    const workspace = scratch();
    commit(workspace, { "old/file": "x" });
    const script =
      "git mv old new && git status --short; id -u; whoami; pwd; getent hosts localhost >/dev/null && echo found";
    const { stdout } = await runIn(await open(), sh(script, { workspace }));
    expect(stdout).toBe("R  old/file -> new/file\n1000\nagent\n/workspace\nfound\n");
  });

  test("covers a repository that lies under /usr", async () => {
    const list = sh("ls -A /usr/share/doc");
    expect((await runIn(await open(), list)).stdout).not.toBe("");
    expect(await runIn(await open(testHost(), ["/usr/share/doc"]), list)).toMatchObject({ exitCode: 0, stdout: "" });
  });

  test("works for a service account whose home is a system folder", async () => {
    expect((await runIn(await open(testHost({ HOME: "/usr/bin" })), sh("ls"))).exitCode).toBe(0);
  });

  test("brings along a Node and an npm that live in the user's home, and nothing else of it", async () => {
    const user = ordinaryUser();
    const prefix = join(user.home, ".nvm/v20");
    const npm = "lib/node_modules/npm/bin/npm-cli.js";
    writeFiles(prefix, { [npm]: "#!/usr/bin/env node\nconsole.log(process.execPath)" });
    chmodSync(join(prefix, npm), 0o755);
    cpSync(process.execPath, join(prefix, "bin/node"));
    user.own(user.home);
    const runs = [sh(`npm; ls ${user.home}`, { workspace: prefix, environment: {} })];
    const input = JSON.stringify({ kind: "bubblewrap", folder: user.home, runs });
    const driver = join(import.meta.dirname, "driver.ts");
    const { stdout } = await user.script(driver, [], { input, nodePath: join(prefix, "bin/node") });
    expect(JSON.parse(stdout)).toMatchObject([{ exitCode: 2, stdout: "/opt/evolve/node\n" }]);
  });

  test("starts no Node until a program calls the gateway", async () => {
    const sandbox = await open();
    const gatewaySocket = join(scratch({ socket: "" }), "socket");
    const nodes = async (more = {}) => (await runIn(sandbox, sh("ls -l /proc/[0-9]*/exe | grep -c node", more))).stdout;
    expect([await nodes(), await nodes({ gatewaySocket }), await nodes({ gatewaySocket })]).toEqual([
      "0\n",
      "1\n",
      "0\n",
    ]);
  });

  test("points the proxy variables at the gateway only for a task with an allow-list", async () => {
    const sandbox = await open();
    const gatewaySocket = join(scratch({ socket: "" }), "socket");
    const proxies = async (environment) =>
      (await runIn(sandbox, sh('echo "$HTTPS_PROXY,$http_proxy"', { gatewaySocket, environment }))).stdout;
    expect(await proxies({})).toBe(",\n");
    expect(await proxies({ allowHosts: ["registry.invalid"] })).toBe("http://127.0.0.1:8787,http://127.0.0.1:8787\n");
  });

  test("gives setup the user's registry and certificates, and not the token beside them", async () => {
    const HOME = scratch({
      ".npmrc": "//npm.invalid/:_authToken=canary\r\nregistry = https://npm.invalid/\r\n",
      ca: "CA",
    });
    const sandbox = await open(testHost({ HOME, NODE_EXTRA_CA_CERTS: join(HOME, "ca") }));
    const { stdout } = await runIn(sandbox, sh('cat "$NODE_EXTRA_CA_CERTS"; env', { network: true }));
    expect(stdout).toMatch(/^CA.*npm_config_registry=https:\/\/npm\.invalid\/\n/s);
    expect(stdout).not.toContain("canary");

    const environment = { allowHosts: ["npm.invalid"] };
    const trial = await runIn(sandbox, sh('cat "$NODE_EXTRA_CA_CERTS"; echo "$npm_config_registry"', { environment }));
    expect(trial.stdout).toBe("CA\n");
  });

  test("takes a mount under /etc, folders for PATH and a memory limit", async () => {
    const tools = scratch({ "bin/tool": "#!/bin/sh\ncat /etc/tool.conf; ulimit -d", conf: "set\n" });
    chmodSync(join(tools, "bin/tool"), 0o755);
    const mounts = [
      { from: tools, to: ".tools" },
      { from: join(tools, "conf"), to: "/etc/tool.conf" },
    ];
    const environment = { mounts, path: [".tools/bin"], limits: { memoryMb: 100 } };
    expect((await runIn(await open(), { argv: ["tool"], environment })).stdout).toBe("set\n102400\n");
  });

  test("keeps nothing of a run in the scratch folder", async () => {
    const host = testHost();
    await runIn(await open(host), sh("mkdir -p /tmp/a/b; touch /tmp/a/b/c; chmod 0 /tmp/a"));
    const left = readdirSync(host.scratchDir).flatMap((name) => readdirSync(join(host.scratchDir, name)));
    expect(left.filter((name) => name.startsWith("run-"))).toEqual([]);
  });
});
