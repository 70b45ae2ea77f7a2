import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { scratch } from "../support/scratch.ts";

const DURABLE = join(import.meta.dirname, "../../src/store/durable.ts");

test("a write that only partly fits fails, and leaves the old file alone", async () => {
  const folder = scratch({ "state.json": "old" });
  const file = join(folder, "state.json");
  const script = `const { writeDurably } = await import(${JSON.stringify(DURABLE)});
    await writeDurably(${JSON.stringify(file)}, "x".repeat(2 ** 21)).catch(({ code }) => console.log(code));`;
  // A limit on a file's size cuts a write short just as a full disk does.
  const argv = [`--fsize=${2 ** 20}`, process.execPath, "--import=tsx", "--input-type=module", "--eval", script];
  const { stdout } = await execa("prlimit", argv);
  expect([stdout, readdirSync(folder), readFileSync(file, "utf8")]).toEqual(["EFBIG", ["state.json"], "old"]);
});
