#!/usr/bin/env node

import { createRequire } from "node:module";
import { join } from "node:path";
import { Command, CommanderError } from "commander";
import { benchCommands } from "./bench/flags.ts";
import { EXIT } from "./cli/perform.ts";
import { corpusCommands } from "./commands/corpus/flags.ts";
import { applyCommands, reportCommands, reviewCommands, runCommands, workerCommands } from "./commands/flags.ts";
import { containerOption } from "./container/flags.ts";
import { importCommands } from "./import/flags.ts";
import { learnCommands } from "./learn/flags.ts";
import { mineCommands } from "./mine/flags.ts";
import { nightlyCommands } from "./nightly/flags.ts";
import { setupCommands } from "./setup/flags.ts";
import { rulesCommands } from "./write/flags.ts";
import { generateCommands } from "./write/generate/flags.ts";

const require = createRequire(import.meta.url);
const manifestFile = require.resolve("skill-evolve/package.json");
const manifest: { description: string; version: string } = require(manifestFile);

const program = new Command("evolve")
  .description(manifest.description)
  .version(manifest.version)
  .option("--config <file>", "the project's evolve.yaml (default: looked for upwards, also in .evolve/)")
  .option("--json", "print one JSON document to stdout")
  .option("--verbose", "print debug logs to stderr")
  .configureHelp({ showGlobalOptions: true })
  .addHelpText("after", "\nWith no command it runs the loop, as in `evolve --generations 3`. See `evolve run --help`.")
  .addHelpText("after", `The manual is in ${join(manifestFile, "../docs")}. Start with setup.md.`)
  .exitOverride();

containerOption(program);
runCommands(program, async (...args) => (await import("./nightly/scheduled.ts")).scheduledRun(...args));
applyCommands(program);
reviewCommands(program);
learnCommands(program);
reportCommands(program, async (...args) => (await import("./bench/output.ts")).reportBench(...args));
nightlyCommands(program);
setupCommands(program);
mineCommands(program);
importCommands(program);
generateCommands(program);
corpusCommands(program);
rulesCommands(program);
benchCommands(program);
workerCommands(program);

await program.parseAsync().catch((error: unknown) => {
  if (!(error instanceof CommanderError)) throw error;
  if (error.exitCode === 0) return;
  process.exitCode = EXIT.couldNotRun;
  if (process.argv.includes("--json"))
    console.log(JSON.stringify({ error: { code: "usage", message: error.message } }));
});
