import { renameSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { project, projectAt, projectFiles } from "../support/project.ts";
import { mockProvider } from "../support/provider.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { webhook } from "../support/webhook.ts";

/** Runs the last line of a crontab as cron would, with none of the user's variables. */
const runAsCron = (crontab, { HOME }) =>
  execa("/bin/sh", ["-c", crontab.split("\n").at(-1).split(" ").slice(5).join(" ")], {
    env: { HOME },
    extendEnv: false,
    reject: false,
  });

test("the crontab line is short and runs the project, whatever its path and PATH hold", async () => {
  const parent = scratch();
  const home = join(parent, "it's 100% $(mine)");
  renameSync(scratch(projectFiles()), home);
  const { evolve } = projectAt(home, { PATH: process.env.PATH + ":/mnt/c/Program Files (x86)/a".repeat(50) });
  const { stdout: crontab } = await evolve("schedule", "cron", "--generations", "1", "--cron", "5 3 * * 1");
  expect(crontab.split("\n").at(-1)).toMatch(/^5 3 \* \* 1 [^%]{1,100}$/);
  await evolve("schedule", "cron", "--generations", "9");
  expect((await runAsCron(crontab, evolve.env)).stdout).toMatch(/0001 {2}promote/);

  expect((await evolve("schedule", "systemd")).stdout).toContain(
    `"--config" "${parent}/it's 100%% $$(mine)/evolve.yaml"`,
  );
  expect((await evolve("schedule", "cron", "--cron", "* * * * *; rm x")).exitCode).toBe(3);
});

test("cron and systemd do not start without a base URL that is set here, and cron's run uses it", async () => {
  const provider = await mockProvider(() => ({ status: 401 }));
  const env = { ANTHROPIC_BASE_URL: provider.env.ANTHROPIC_BASE_URL, ANTHROPIC_AUTH_TOKEN: "a-router's-token" };
  const config = { agent: { kind: "builtin", model: "claude-sonnet-4-6" }, budget: { usd: 5 } };
  const { evolve } = project({ env, config });
  const { stdout: crontab } = await evolve("schedule", "cron");
  expect(crontab).toMatch(/ANTHROPIC_AUTH_TOKEN, .*ANTHROPIC_BASE_URL/);
  expect((await runAsCron(crontab, evolve.env)).stderr).toMatch(/ANTHROPIC_BASE_URL: Set it in/);

  const lines = Object.entries(env).map(([name, value]) => `${name}="${value}"\n`);
  writeFiles(evolve.env.HOME, { ".config/evolve/env": lines.join("") });
  await runAsCron(crontab, evolve.env);
  expect(provider.requests[0].key).toBe(env.ANTHROPIC_AUTH_TOKEN);
  expect((await evolve("schedule", "systemd")).stdout).toMatch(/^ExecStartPre=.*\$\$\{ANTHROPIC_BASE_URL:\?/m);
});

test("serve logs JSON, tells the webhook of a failure, goes on, and stops cleanly on SIGTERM", async () => {
  const { evolve } = project({ holdout: 2 });
  const { url, posts } = await webhook();
  const service = evolve("serve", "--cron", "* * * * * *", "--webhook", url);
  await expect.poll(() => posts.length, { timeout: 60_000 }).toBeGreaterThan(1);
  service.kill("SIGTERM");
  const { exitCode, stderr } = await service;
  expect(exitCode).toBe(0);
  expect(posts[0]).toMatchObject({ event: "failure", code: "corpus-too-small" });
  expect(stderr.split("\n").map((line) => JSON.parse(line).msg)).toContain("stopped");
});
