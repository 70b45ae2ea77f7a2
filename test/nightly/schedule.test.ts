import { renameSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { project, projectAt, projectFiles } from "../support/project.ts";
import { scratch } from "../support/scratch.ts";
import { webhook } from "../support/webhook.ts";

test("the crontab line runs the project, whatever its path holds", async () => {
  const parent = scratch();
  const home = join(parent, "it's 100% $(mine)");
  renameSync(scratch(projectFiles()), home);
  const { evolve } = projectAt(home);
  const line = (await evolve("schedule", "cron", "--generations", "1", "--cron", "5 3 * * 1")).stdout
    .split("\n")
    .at(-1);
  expect(line).toMatch(/^5 3 \* \* 1 /);
  expect(line).not.toMatch(/(?<!\\)%/);
  const command = line.slice("5 3 * * 1 ".length).replaceAll("\\%", "%");
  const { stdout } = await execa("/bin/sh", ["-c", command], { env: { HOME: evolve.env.HOME }, extendEnv: false });
  expect(stdout).toMatch(/0001 {2}promote/);

  expect((await evolve("schedule", "systemd")).stdout).toContain(
    `"--config" "${parent}/it's 100%% $$(mine)/evolve.yaml"`,
  );
  expect((await evolve("schedule", "cron", "--cron", "* * * * *; rm x")).exitCode).toBe(3);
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
