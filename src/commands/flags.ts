import { existsSync } from "node:fs";
import { type Command, InvalidArgumentError } from "commander";
import { closest } from "fastest-levenshtein";
import { inConfinedProject } from "../cli/only.ts";
import { noSandboxOption, pathNear, queueOption, whole, withTrialOptions, workersOption } from "../cli/options.ts";
import { EXIT, inProject, perform } from "../cli/perform.ts";
import { plural } from "../domain/words.ts";
import type { KeyGrant } from "../queue/vet.ts";
import type { WorkerOptions } from "../queue/worker.ts";
import type { TrialOptions } from "../runner/services.ts";
import type { ApplyOptions } from "./apply.ts";
import type { RunOptions, run } from "./run.ts";

const { npm_package_name: owner, npm_lifecycle_event: script, EVOLVE_IN_CONTAINER } = process.env;
const INSTALLED = EVOLVE_IN_CONTAINER ? ["evolve", "--container"] : ["evolve"];
// After `npm start` in a checkout, evolve is not on PATH.
const PROGRAM = owner === "skill-evolve" && script === "start" ? ["node", "dist/cli.js"] : INSTALLED;

export function runCommands(program: Command, scheduledRun: typeof run): void {
  const loop = withTrialOptions(program.command("run", { isDefault: true }))
    .description("run the loop: evidence, proposal, screen, test, record (the default command)")
    .option("--generations <n>", "how many generations to run", whole, 1)
    .option("--apply", "apply what the run promotes")
    .option("--overlay <dir>", "test this hand-written candidate in place of the first proposal")
    .option("--expensive", "use the tasks marked expensive too")
    .option("--scheduled", "spend nothing while a promotion awaits review, and recheck when the agent has changed");
  inConfinedProject(
    loop,
    async ({ project, host, cwd, signal, onEvent }, options: RunOptions & { scheduled?: boolean }) => {
      const { describeRun, run } = await import("./run.ts");
      const start = options.scheduled ? scheduledRun : run;
      const overlay = options.overlay && pathNear(project.home, options.overlay);
      const result = await start(project, host, { ...options, overlay, signal, onEvent });
      const exitCode = result.refused || result.recheck?.finding === "regressed" ? EXIT.refused : EXIT.done;
      return { result, text: describeRun(result, project, { cwd, program: PROGRAM }, options), exitCode };
    },
  );

  // As the default command it is handed any word that names no other.
  loop.allowExcessArguments().hook("preAction", ({ args: [word] }) => {
    if (word === undefined) return;
    const names = program.commands.map((command) => command.name());
    program.error(`error: unknown command '${word}'\n(Did you mean ${closest(word, names)}? See evolve --help.)`);
  });
}

export function applyCommands(program: Command): void {
  const apply = program
    .command("apply")
    .description("validate a promotion record and write its overlay to the working tree")
    .argument("<record>", "a promotion.json in its generation's folder, or the generation's number")
    .option("--dry-run", "validate and show the diff; write nothing")
    .option("--for-review", "the change goes to a pull request, and awaits review until that is merged")
    .addOption(noSandboxOption());
  inProject(apply, async ({ project, host }, record: string, options: Omit<ApplyOptions, "record">) => {
    const { apply, describeApply } = await import("./apply.ts");
    const { generationFiles } = await import("../store/generations.ts");
    const isNumber = /^\d+$/.test(record) && !existsSync(record);
    const path = isNumber ? generationFiles(project.home, record.padStart(4, "0")).record : record;
    const result = await apply(project, host, { ...options, record: pathNear(project.home, path) });
    return { result, text: describeApply(result) };
  });

  const rollback = program.command("rollback").description("undo the last apply");
  inProject(rollback, async ({ project, host }) => {
    const { rollback, describeRollback } = await import("./apply.ts");
    const result = await rollback(project, host);
    return { result, text: describeRollback(result) };
  });
}

const RECHECK_EXITS = { holds: EXIT.done, regressed: EXIT.refused, unconfirmed: EXIT.undecided };

export function reviewCommands(program: Command): void {
  const status = program
    .command("status")
    .description("what is running, spent, pending and expiring")
    .option("--watch", "first follow the run under way, until it ends");
  inProject(status, async ({ project, host, cwd, terminal, signal }, options: { watch?: boolean }) => {
    const { describeStatus, follow, status } = await import("./status.ts");
    if (options.watch) await follow(project.home, terminal.follow, signal);
    const result = await status(project, host);
    return { result, text: describeStatus(result, cwd) };
  });

  const dismiss = program
    .command("dismiss")
    .description("decline a promotion that awaits review, so that scheduled runs go on")
    .argument("[generation]", "its number (default: all that await review)");
  inProject(dismiss, async ({ project, host }, generation?: string) =>
    (await import("./feedback.ts")).dismiss(project, host, generation),
  );

  const drop = program
    .command("drop")
    .description("take a staged edit out of the staged candidate")
    .argument("<generation>", "the number of the generation that proposed it, as `evolve status` shows it");
  inProject(drop, async ({ project, host }, generation: string) =>
    (await import("./feedback.ts")).drop(project, host, generation),
  );

  const recheck = program.command("recheck").description("test the last applied change against what it replaced");
  inProject(withTrialOptions(recheck), async ({ project, host, signal, onEvent }, options: TrialOptions) => {
    const { recheck } = await import("../loop/recheck.ts");
    const { describeRecheck } = await import("./run.ts");
    const result = await recheck(project, host, { ...options, signal, onEvent });
    return { result, text: describeRecheck(result), exitCode: RECHECK_EXITS[result.finding] };
  });
}

/** `reportBench` gives the path of the report that it wrote. */
export function reportCommands(
  program: Command,
  reportBench: (home: string, number: string, task?: string) => Promise<string>,
): void {
  const command: Command = program
    .command("report")
    .description("write a generation's HTML report again, and the lineage of all generations")
    .argument("[generation]", "its number (default: the newest that has a verdict)")
    .option("--bench <number>", "write this bench's report instead")
    .option("--task <id>", "when not all transcripts fit, embed this task's first")
    .hook("preAction", ({ args: [generation] }) => {
      if (generation && command.opts().bench) command.error("error: give a generation or --bench, not both");
    });
  type ReportFlags = { bench?: string; task?: string };
  inProject(command, async ({ project, host, cwd }, generation: string | undefined, { bench, task }: ReportFlags) => {
    const { describeReport, report } = await import("./report.ts");
    const result = bench
      ? { report: await reportBench(project.home, bench, task) }
      : await report(project, host, generation, task);
    return { result, text: describeReport(result, cwd) };
  });
}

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
        const { runWorker } = await import("../queue/worker.ts");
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
