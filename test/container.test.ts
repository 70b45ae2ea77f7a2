import { chmodSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { buildArguments } from "../src/container/image.ts";
import { loadProject } from "../src/store/project.ts";
import { cliIn } from "./support/cli.ts";
import { project } from "./support/project.ts";
import { scratch } from "./support/scratch.ts";

const on = (platform) => ({
  TEMP: scratch(),
  NODE_OPTIONS: `--import=data:text/javascript,Object.defineProperty(process,'platform',{value:'${platform}'})`,
});

test("off Linux, a command does nothing but print its container command", async () => {
  const evolve = cliIn(scratch(), on("darwin"));
  expect(await evolve("learn", "It's slow.")).toMatchObject({
    exitCode: 3,
    stderr: expect.stringContaining(`\n  evolve --container learn 'It'\\''s slow.'`),
  });
  expect(JSON.parse((await evolve("init", "--json")).stdout).error.code).toBe("needs-linux");
  expect((await evolve("--help")).exitCode).toBe(0);
  expect((await cliIn(scratch(), on("win32"))("init")).stderr).toMatch(/WSL2/);
});

test("--container says so when there is no engine", async () => {
  const tools = scratch();
  symlinkSync(process.execPath, join(tools, "node"));
  const { exitCode, stderr } = await cliIn(scratch(), { PATH: tools })("--container", "init");
  expect([exitCode, stderr]).toEqual([3, expect.stringMatching(/needs Docker or podman/)]);
});

test("in the container, the next command has the flag, and schedule writes no file for cron", async () => {
  const { evolve } = project({ env: { EVOLVE_IN_CONTAINER: "1" } });
  expect((await evolve("--overlay", "overlays/good")).stdout).toContain("evolve --container apply generations/0001");
  expect(await evolve("schedule", "cron")).toMatchObject({
    exitCode: 3,
    stderr: expect.stringMatching(/--container serve/),
  });
});

test("the image gets this machine's agent CLIs and the project's, unless the user names others", async () => {
  const PATH = scratch({ gemini: "" });
  chmodSync(join(PATH, "gemini"), 0o755);
  const loaded = await loadProject(project({ config: { agent: { kind: "codex", model: "gpt-5.5" } } }).home);
  expect((await buildArguments(loaded, { PATH })).AGENTS).toBe("@google/gemini-cli @openai/codex");
  expect((await buildArguments(loaded, { PATH, EVOLVE_AGENT_PACKAGES: " " })).AGENTS).toBe("");
  const env = { PATH, EVOLVE_AGENT_PACKAGES: "@openai/codex@1.2.3", EVOLVE_BASE_IMAGE: "mine" };
  expect(await buildArguments(loaded, env)).toEqual({ BASE: "mine", AGENTS: "@openai/codex@1.2.3" });
});
