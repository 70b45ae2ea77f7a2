import { type Command, InvalidArgumentError, Option } from "commander";
import { inConfinedProject } from "../cli/only.ts";
import { absolute, positive, SPLITS, whole, withTrialOptions } from "../cli/options.ts";
import { inProject } from "../cli/perform.ts";

const BENCH_HELP = `
An <arm> is none (no targets), incumbent (the working tree), notes (the agent writes its own notes first),
a name under \`arms\` in evolve.yaml, a git ref, or an overlay's folder.

Examples:
  evolve bench                         the incumbent against no targets at all
  evolve bench --against main          guard a pull request; free if it changes no target
  evolve bench --overlay overlays/new  a change against the incumbent
  evolve bench --generation 3          how large the gain or saving of a promotion is
  evolve bench --arm opus --control    a named arm, with a measure of the noise

Exit codes: 0 improved, or a loss beyond the margin is ruled out; 1 a regression; 2 not enough evidence; 3 could not run.`;

export function benchCommands(program: Command): void {
  const bench = program
    .command("bench")
    .description("measure setups against a baseline, and change nothing")
    .option("--against <arm>", "the baseline (default: the incumbent, or none if the incumbent is under test)")
    .option("--arm <arm...>", "arms to test (default: the incumbent)", list)
    .option("--overlay <dir...>", "test the incumbent with this overlay on it")
    .option("--reference <arm>", "also exit 1 if an arm falls behind this one where the baseline does not")
    .addOption(
      new Option(
        "--generation <number>",
        "measure this generation's change on the held-out tasks, for its report",
      ).conflicts(["against", "arm", "overlay", "reference", "only"]),
    )
    .addHelpText("after", BENCH_HELP);
  inConfinedProject(
    judging(measuring(bench)),
    async ({ project, host, cwd, signal, onEvent }, flags: { generation?: string }) => {
      const { generation } = flags;
      const options = { ...flags, cwd, signal, onEvent };
      return generation === undefined
        ? (await import("./measure.ts")).bench(project, host, options)
        : (await import("./size.ts")).benchGeneration(project, host, { ...options, generation });
    },
  );

  const compare = program
    .command("compare")
    .description("compare two stored bench results, running nothing")
    .argument("<before>", "a bench's id or result.json; add :<arm> to name an arm (default: its candidate)")
    .argument("<after>", "the same, for the side that is judged")
    .option("--force", "go on although the corpora, fixtures or models differ");
  inProject(judging(compare), async ({ project, host, cwd }, before: string, after: string, flags: object) =>
    (await import("./compare.ts")).compare(project, host, [before, after], { ...flags, cwd }),
  );

  const by = new Option("--by <part>", "leave out only these (default: each skill, and each section of other targets)");
  const ablate = program
    .command("ablate")
    .description("leave out one skill or section at a time, to find those that do not help")
    .addOption(by.choices(["skill", "section"]))
    .option("--only <name...>", "leave out only the skills or sections with this in their name")
    .option("--write <dir>", "write an overlay without the dead weight, for `evolve run --overlay`", absolute);
  inProject(reporting(measuring(ablate)), async ({ project, host, cwd, signal, onEvent }, flags: object) =>
    (await import("./ablate.ts")).ablate(project, host, { ...flags, cwd, signal, onEvent }),
  );
}

const measuring = (command: Command): Command =>
  withTrialOptions(command)
    .option("--runs <k>", "trials of each arm on each task (default: bench.runs, or 3)", whole)
    .option("--control", "run the baseline twice, to measure the noise")
    .option("--task <id...>", "only these tasks: ids, or globs of ids", list)
    .option("--tag <tag...>", "only tasks with one of these tags", list)
    .addOption(new Option("--split <split...>", "only these (default: all but sealed)").choices(SPLITS))
    .option("--count <n>", "only this many tasks, the same ones every time", whole)
    .option("--expensive", "use the tasks marked expensive too")
    .option("--dry-run", "list the trials and their cost, and run nothing");

const judging = (command: Command): Command =>
  reporting(
    command
      .option("--fail-on <metric...>", "a proven loss in this metric exits 1 too, such as usd or seconds", list)
      .option("--limit <metric=bound...>", "exit 1 past this mean, such as toolCalls=40 or outputBytes=+10%", limit),
  );

const reporting = (command: Command): Command =>
  command
    .option("--margin <points>", "the loss of score that must be ruled out (default: bench.margin, or 20)", margin)
    .option("--markdown <file>", "also write the result as Markdown, for a pull request", absolute)
    .option("--junit <file>", "also write the result as JUnit XML", absolute);

/** Words may be separated by commas too, but for those inside a glob's braces. */
const list = (text: string, earlier: string[] = []): string[] => [
  ...earlier,
  ...(text.includes("{") ? [text] : text.split(",")),
];

function margin(text: string): number {
  const points = positive(text);
  if (points < 1 || points >= 100) throw new InvalidArgumentError("Give points of score, from 1 to 99.");
  return points;
}

function limit(text: string, earlier: object = {}): object {
  const [, metric, bound] = /^(.+)=\s*(\S+)$/.exec(text) ?? [];
  if (!metric || !bound) throw new InvalidArgumentError("Write it as toolCalls=40 or outputBytes=+10%.");
  return { ...earlier, [metric]: Number.isNaN(Number(bound)) ? bound : Number(bound) };
}
