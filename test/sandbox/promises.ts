// What every sandbox must do. The quick suite runs this over bubblewrap, and the slow one over podman.
import { existsSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { expect, test } from "vitest";
import { node, openRig, PATIENTLY, serve, sh, sleeper } from "./rig.ts";

/** What holds even with no isolation. */
export function runsPrograms(setup) {
  test("gives a program its input, and reports its output and how it ended", async () => {
    const { run, workspace } = openRig(setup);
    const odd = `it's "$HOME" \`id\` é\n;`;
    const [plain, echoed, missing, killed, deaf, group] = await run([
      sh("cat; echo err >&2; echo made > /workspace/new; exit 125", { stdin: "in\n" }),
      { argv: ["sh", "-c", 'printf %s "$1$ODD"', "sh", odd], env: { ODD: odd } },
      { argv: ["no-such-program"] },
      sh("kill -9 $$"),
      sh("exit 0", { stdin: "x".repeat(1 << 20) }),
      sh("kill 0"),
    ]);
    expect(plain).toEqual({ exitCode: 125, stdout: "in\n", stderr: "err\n" });
    expect(readFileSync(join(workspace, "new"), "utf8")).toBe("made\n");
    expect(echoed.stdout).toBe(odd + odd);
    expect([missing, killed, deaf, group].map(({ exitCode }) => exitCode)).toEqual([127, 137, 0, 143]);
  });

  test("has a clean environment and a home of its own for each run", async () => {
    const { run } = openRig(setup);
    const env = { ANTHROPIC_API_KEY: "canary-key", HTTPS_PROXY: "http://me:canary@proxy.invalid", OTHER: "canary" };
    const [first, second] = await run(
      [
        sh('cat "$HOME/.config/a"; echo "$SET"; touch "$HOME/left"; mkdir -m 0 "$HOME/locked"; env >&2', {
          homeFiles: { ".config/a": "given\n" },
          environment: { env: { SET: "set" } },
        }),
        sh('ls -A "$HOME"'),
      ],
      { env },
    );
    expect(first.stdout).toBe("given\nset\n");
    expect(first.stderr).toContain("EVOLVE_WORKSPACE=");
    expect(first.stderr).not.toContain("canary");
    expect(second).toMatchObject({ exitCode: 0, stdout: "" });
  });

  test("reaches the gateway, the first time and later", async () => {
    const { run, gateway } = openRig(setup);
    const call = node(
      `const post = (path) => fetch("http://127.0.0.1:8787" + path, { method: "POST", body: "x".repeat(1e6) });
       Promise.all(["/a", "/b"].map(async (path) => (await post(path)).text()))
         .then((texts) => console.log(texts.map((text) => text.slice(0, 3) + text.length).join()))`,
      { gatewaySocket: await gateway() },
    );
    for (const result of await run([call, call])) expect(result.stdout).toBe("/ax1000002,/bx1000002\n");
  });

  test("shows mounts, and leaves no trace of them in the workspace", async () => {
    const { run, folder, workspace } = openRig(setup);
    const from = folder("deps", { file: "dep\n" });
    const mounts = [
      { from, to: "packages/a/node_modules" },
      { from: join(from, "file"), to: "settings" },
    ];
    const [result] = await run([
      sh('cat packages/a/node_modules/file settings /evidence/file "$EVOLVE_EVIDENCE/file"', {
        environment: { mounts },
        mounts: [{ from, to: "/evidence" }],
      }),
    ]);
    expect(result.stdout).toBe("dep\n".repeat(4));
    expect(readdirSync(workspace)).toEqual([]);
  });

  test("ends a program's children when it exits, is aborted or loses its driver", async () => {
    const { run, start } = openRig(setup);
    const { command, count } = sleeper();
    const [exited, aborted] = await run([
      sh(`${command} &`),
      sh(`${command} & echo up; wait`, { abortOnOutput: true }),
    ]);
    expect([exited.exitCode, aborted]).toEqual([0, { stdout: "up\n", stderr: "" }]);
    await expect.poll(count, PATIENTLY).toBe(0);

    const driver = start([sh(`${command} & ${command}`)]);
    await expect.poll(count, PATIENTLY).toBe(2);
    driver.kill("SIGKILL");
    await expect.poll(count, PATIENTLY).toBe(0);
  });
}

export function keepsPromises(setup) {
  runsPrograms(setup);

  test("shows nothing of the user's home, the repository, other trials or the driver", async () => {
    const { run, folder, user } = openRig(setup);
    const tools = folder("tools", { "bin/tool": "tool\n", "repo/hidden/check.sh": "canary", "evolve.yaml": "canary" });
    const other = folder("other-trial", { answer: "canary" });
    const paths = [user.home, other, "/etc/shadow", "/etc/machine-id", "/etc/ssl/private"];
    const [seen, processes, mounted] = await run(
      [
        { argv: ["sh", "-c", 'for path; do [ -e "$path" ] && echo "$path"; done; echo end', "sh", ...paths] },
        sh("cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline"),
        sh("cat /tools/bin/tool /tools/evolve.yaml; ls -A /tools/repo", { mounts: [{ from: tools, to: "/tools" }] }),
      ],
      { env: { OPENAI_API_KEY: "canary" }, conceal: [join(tools, "repo"), join(tools, "evolve.yaml")] },
    );
    expect(seen.stdout).toBe("end\n");
    expect(processes.stdout).toContain("HOME=/home/agent");
    expect(processes.stdout).not.toMatch(/canary|evolve-test-/);
    expect(mounted).toMatchObject({ exitCode: 0, stdout: "tool\n" });
  });

  test("has no network, but for setup, which gets no key", async () => {
    const { run, gateway } = openRig(setup);
    const url = `http://127.0.0.1:${(await serve(0, "127.0.0.1")).address().port}/reached`;
    const call = `fetch("${url}").then((reply) => reply.text(), (error) => error.cause.code)
      .then((text) => console.log(text, Object.keys(require("os").networkInterfaces()).length === 1))`;
    const env = { ANTHROPIC_API_KEY: "canary", PIP_INDEX_URL: "https://me:canary@pypi.invalid", GOPROXY: "off" };
    const [agent, install, variables] = await run(
      [node(call, { gatewaySocket: await gateway() }), node(call, { network: true }), sh("env", { network: true })],
      { env },
    );
    expect(agent.stdout).toBe("ECONNREFUSED true\n");
    expect(install.stdout).toMatch(/^\/reached/);
    expect(variables.stdout).toContain("GOPROXY=off");
    expect(variables.stdout).not.toContain("canary");
  });

  test("lets nothing that is shared between trials be written", async () => {
    const { run, folder } = openRig(setup);
    const from = folder("deps", { file: "dep" });
    const paths = "node_modules/file node_modules/new /opt/evolve/relay.mjs /opt/evolve/new /workspace/mine";
    const [result] = await run([
      sh(`for path in ${paths}; do touch $path && echo $path; done`, {
        environment: { mounts: [{ from, to: "node_modules" }] },
      }),
    ]);
    expect(result.stdout).toBe("/workspace/mine\n");
  });

  test("starts a check whatever the agent left where a mount belongs", async () => {
    const { run, folder, workspace } = openRig(setup);
    const outside = folder("outside");
    const check = sh("cat a/deps/file b/deps/file c/deps/file", {
      environment: {
        mounts: ["a", "b", "c"].map((name) => ({ from: folder("deps", { file: "x" }), to: `${name}/deps` })),
      },
    });
    const [, result] = await run([sh(`ln -s '${outside}' a; touch b; mkdir -m 0 c; chmod 0 .`), check]);
    expect(result).toMatchObject({ exitCode: 0, stdout: "xxx" });
    expect(readdirSync(outside)).toEqual([]);
    expect(readlinkSync(join(workspace, "a"))).toBe(outside);
  });

  test("tells its own failure from the program's", async () => {
    const { run, folder, gateway, user } = openRig(setup);
    const [broken, pretending, poisoned] = await run([
      sh("touch ran", { gatewaySocket: join(user.home, "no-socket") }),
      sh("echo 'bwrap: No permissions to create new namespace' >&2; exit 1"),
      sh("echo ran", {
        gatewaySocket: await gateway(),
        environment: { env: { NODE_OPTIONS: "--require ./deleted.js" }, path: [folder("bin")] },
      }),
    ]);
    expect(broken.error).toMatch(/did not start.*no-socket/s);
    expect(pretending.exitCode).toBe(1);
    expect(poisoned).toMatchObject({ exitCode: 0, stdout: "ran\n" });
  });

  test("leaves no detached process, and only files that the driver can remove", async () => {
    const { run, start, user, workspace } = openRig(setup);
    const { command, count } = sleeper();
    const detach = `(setsid sh -c 'trap "" TERM HUP; touch up; exec ${command}' >/dev/null 2>&1 &); until [ -e up ]; do sleep 0.01; done; rm up`;
    await run([
      sh(`${detach}; mkdir -p d/e; touch d/e/f`),
      sh(`${detach}; echo up; ${command}`, { abortOnOutput: true }),
    ]);
    expect(count()).toBe(0);

    const driver = start([sh(`${detach}; ${command}`)]);
    await expect.poll(count, PATIENTLY).toBe(2);
    driver.kill("SIGKILL");
    await expect.poll(count, PATIENTLY).toBe(0);
    await user.run("rm", ["-rf", workspace]);
    expect(existsSync(workspace)).toBe(false);
  });

  test("leaves nothing running when it, or the driver, is killed as it starts", async () => {
    const { run, start } = openRig(setup);
    const { command, count } = sleeper();
    const delays = setup.startDelays;
    const aborted = await run(delays.map((abortAfterMs) => sh(command, { abortAfterMs })));
    expect(aborted).toEqual(delays.map(() => ({ stdout: "", stderr: "" })));
    for (const dieAfterMs of delays.filter((_, index) => index % 4 === 1)) {
      expect((await start([sh(command, { dieAfterMs })])).signal).toBe("SIGKILL");
    }
    // Long enough for a sandbox that was missed to get as far as its program.
    await pause(10 * Math.max(...delays));
    await expect.poll(count, PATIENTLY).toBe(0);
  });
}
