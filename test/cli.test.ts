import { expect, test } from "vitest";
import { cliIn } from "./support/cli.ts";
import { scratch } from "./support/scratch.ts";

test("an unknown option exits 3, and with --json stdout is still one document", async () => {
  const { exitCode, stdout } = await cliIn(scratch())("--json", "--no-such-option");
  expect(exitCode).toBe(3);
  expect(JSON.parse(stdout).error.code).toBe("usage");
});
