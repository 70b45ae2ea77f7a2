import { type Command, Option } from "commander";
import { inConfinedProject } from "../cli/only.ts";
import { budgetOption, noSandboxOption, whole, workersOption } from "../cli/options.ts";
import { perform } from "../cli/perform.ts";
import type { AgentSpec } from "../domain/agent.ts";

/** All but `command`, whose program init cannot know. */
const KINDS = ["claude-code", "codex", "gemini", "opencode", "builtin"];

export function setupCommands(program: Command): void {
  program
    .command("init")
    .description("set up this repository: find its skills, agent and tests, and write .evolve/evolve.yaml")
    .addOption(new Option("--agent <kind>", "the agent under test (default: an installed one)").choices(KINDS))
    .addOption(new Option("--demo", "write the example, which needs no key, into this folder").conflicts("agent"))
    .action((options: { demo?: boolean; agent?: AgentSpec["kind"] }, command: Command) =>
      perform(command, async ({ cwd, host }) => {
        if (options.demo) return (await import("./init/files.ts")).writeDemo(cwd);
        const { describeInit, init } = await import("./init/init.ts");
        const result = await init(cwd, await host(), options);
        return { result, text: describeInit(result, cwd) };
      }),
    );

  const doctor = program
    .command("doctor")
    .description("check the sandbox, agent, key and tasks, and say how to fix each problem; spends nothing")
    .option("--live", "also run one small paid trial")
    .addOption(budgetOption())
    .addOption(noSandboxOption());
  inConfinedProject(doctor, async ({ project, host, signal, say }, flags: object) =>
    (await import("./doctor/doctor.ts")).doctor(project, host, { ...flags, signal, say }),
  );

  const plan = program
    .command("plan")
    .description("estimate what a run costs, and what a month of nightly runs may gain; spends nothing")
    .option("--generations <n>", "edits to ask for in each run (default: 1, and 3 for the nightly runs)", whole)
    .option("--expensive", "use the tasks marked expensive too")
    .addOption(workersOption())
    .addOption(budgetOption())
    .addOption(noSandboxOption());
  inConfinedProject(plan, async ({ project, host }, flags: object) =>
    (await import("../commands/plan.ts")).plan(project, host, flags),
  );
}
