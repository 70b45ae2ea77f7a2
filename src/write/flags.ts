import { type Command, Option } from "commander";
import { budgetOption, corpusGroup, noSandboxOption } from "../cli/options.ts";
import { EXIT, inProject } from "../cli/perform.ts";
import type { TrialOptions } from "../runner/services.ts";

export function rulesCommands(program: Command): void {
  const command = corpusGroup(program)
    .command("rules")
    .description("turn the rules in the targets, and lessons, into validated checks")
    .argument("[paths...]", "the targets to read (default: all, and the lessons)")
    .option("--dry-run", "say what would be read and what it would cost")
    .addOption(new Option("--check", "only validate the checks in force again").conflicts("dryRun"))
    .addOption(budgetOption())
    .addOption(noSandboxOption());
  inProject(command, async (context, paths: string[], flags: TrialOptions & { dryRun?: boolean; check?: boolean }) => {
    const { project, host, signal, say, onEvent } = context;
    const { checkRules, writeRules } = await import("./rules/rules.ts");
    const { describeRules, describeValidation } = await import("./rules/summary.ts");
    const result = await (flags.check ? checkRules : writeRules)(project, host, {
      ...flags,
      paths,
      signal,
      say,
      onEvent,
    });
    if (!flags.check) return { result, text: describeRules(result) };
    const exitCode = result.rules.some(({ off }) => off) ? EXIT.refused : EXIT.done;
    return { result, text: describeValidation(result), exitCode };
  });
}
