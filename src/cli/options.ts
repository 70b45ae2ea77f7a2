import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";

export const SPLITS = ["train", "holdout", "sealed"];

export function positive(text: string): number {
  const value = Number(text);
  if (!Number.isFinite(value) || value <= 0) throw new InvalidArgumentError("Give a number above 0.");
  return value;
}

export function whole(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError("Give a whole number above 0.");
  return Number(text);
}

export const absolute = (path: string): string => resolve(path);

/** A path as it was typed: from the current folder or, if it is only there, from the project's home. */
export const pathNear = (home: string, path: string): string =>
  [resolve(path), resolve(home, path)].find((place) => existsSync(place)) ?? resolve(path);

export const workersOption = (): Option =>
  new Option("--workers <n>", "how many trials or checks to run at once").argParser(whole);

export const budgetOption = (): Option =>
  new Option("--budget <usd>", "the most dollars that this run may spend (default: budget.usd)").argParser(positive);

export const noSandboxOption = (): Option =>
  new Option("--unsafe-no-sandbox", "run agents without a sandbox, so they can read your files and the answers");

export const queueOption = (): Option =>
  new Option("--queue <url>", "the Redis server through which workers get trials").env("EVOLVE_QUEUE");

/** The options of every command that runs paid trials. */
export const withTrialOptions = (command: Command): Command =>
  command
    .addOption(workersOption())
    .addOption(budgetOption())
    .addOption(queueOption())
    .option("--store <address>", "with --queue: s3://bucket/prefix, or a folder that the workers share")
    .addOption(noSandboxOption());

/** The parent of the `evolve corpus` commands, which several features add to. */
export const corpusGroup = (program: Command): Command =>
  program.commands.find((command) => command.name() === "corpus") ??
  program.command("corpus").description("create, import and check tasks");
