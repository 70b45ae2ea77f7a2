import { type Command, InvalidArgumentError } from "commander";
import { plural } from "../../domain/words.ts";
import type { KeyGrant } from "../../queue/vet.ts";
import type { WorkerOptions } from "../../queue/worker.ts";
import { noSandboxOption, queueOption, workersOption } from "../options.ts";
import { perform } from "../perform.ts";

export function workerCommands(program: Command): void {
  program
    .command("worker")
    .description("run trials for the drivers on a queue, until stopped")
    .addOption(queueOption().makeOptionMandatory())
    .option("--store <address>", "where this machine finds the store (default: the driver's address)")
    .addOption(workersOption().default(4))
    .option("--name <name>", "what drivers call this worker (default: host and process id)")
    .option("--allow-key <VARIABLE=URL>", "let runs send this variable's key to this address (repeatable)", grant)
    .option("--module <path>", "load this extension module (repeatable)", (path, earlier: string[] = []) => [
      ...earlier,
      path,
    ])
    .addOption(noSandboxOption())
    .action((options: WorkerOptions, command: Command) =>
      perform(command, async ({ host, signal, say }) => {
        const { runWorker } = await import("../../queue/worker.ts");
        const result = await runWorker(await host(), { ...options, signal, say });
        return { result, text: `Worker ${result.name} ran ${plural(result.trials, "trial")}.` };
      }),
    );
}

function grant(text: string, earlier: KeyGrant[] = []): KeyGrant[] {
  const [, variable, url] = /^([A-Za-z_]\w*)=(https?:\/\/.+)$/.exec(text) ?? [];
  if (variable && url && URL.canParse(url)) return [...earlier, { variable, url }];
  throw new InvalidArgumentError("Give a variable's name and an address, as in MY_API_KEY=https://llm.example.com.");
}
