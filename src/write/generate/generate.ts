import { dirname, join, relative } from "node:path";
import { stringify } from "yaml";
import { type CommandOutput, EXIT } from "../../cli/perform.ts";
import { readTasks } from "../../corpus/load.ts";
import { isTaskOf } from "../../corpus/select.ts";
import { corpusFolder, writeTask } from "../../corpus/write.ts";
import { UserError } from "../../domain/errors.ts";
import { fieldsOf } from "../../domain/front-matter.ts";
import type { Host, Project } from "../../domain/project.ts";
import { filesOfSkill, laidTargets } from "../../domain/skill-scope.ts";
import { skillsIn } from "../../domain/skills.ts";
import type { Targets } from "../../domain/targets.ts";
import { GENERATED, type Task } from "../../domain/task.ts";
import { plural, shellWord, some } from "../../domain/words.ts";
import { writeDurably } from "../../store/durable.ts";
import { readIncumbent } from "../../store/incumbent.ts";
import { layoutOf } from "../../store/layout.ts";
import { withHome } from "../../store/run.ts";
import { scopeOf } from "../../store/skill-scope.ts";
import { type Rehearser, withRehearser } from "../../trial/rehearse.ts";
import { describeWriting, Writer, type WriterJob, type WriterOptions } from "../writer.ts";
import { DROP_REASONS, type DroppedDraft, draftsOf, type WrittenDraft } from "./drafts.ts";
import { tasksJob, type WrittenTasks } from "./job.ts";
import { placeDrafts } from "./splits.ts";
import { validateDrafts } from "./validate.ts";

export interface GenerateOptions extends WriterOptions {
  /** Default: every skill. */
  skill?: string;
  /** The tasks of work to ask for. Prompts that test loading come on top. */
  count: number;
  /** Also write for a skill that already has generated tasks. */
  more?: boolean;
  dryRun?: boolean;
  cwd: string;
  signal: AbortSignal;
}

/** It holds counts alone, since what is printed may reach a proposer by way of a log. */
interface GeneratedTasks {
  skill: string;
  folder: string;
  kept: Record<WrittenDraft["kind"] | "train" | "holdout" | "scenarios", number>;
  instructions: { listed: number; checked: number };
  dropped: Partial<Record<DroppedDraft["reason"], number>>;
  /** The file that says why each was dropped, and which instructions no task checks. */
  details: string;
}

/** Has the writer write tasks for each skill, and adds to the corpus those that prove valid. */
export async function generate(project: Project, host: Host, options: GenerateOptions): Promise<CommandOutput> {
  const { home, config } = project;
  corpusFolder(config.corpus);
  const [{ targets }, corpus] = await Promise.all([readIncumbent(project), readTasks(project)]);
  const named = skillsAsked(config.repo, targets, options.skill);
  const hasTasks = (skill: string) =>
    corpus.some((task) => task.provenance?.source === GENERATED && isTaskOf(skill, task));
  const skipped = options.more ? [] : named.filter(hasTasks);
  const skills = named.filter((skill) => !skipped.includes(skill));
  const notes =
    skipped.length > 0 ? [`Skipped ${some(skipped)}: generated tasks exist already. Pass --more to add to them.`] : [];
  if (skills.length === 0) return { result: { skills: [], skipped }, text: notes.join("\n") };

  const writer = new Writer(project, host, options);
  const jobs = skills.map((skill) => jobFor(skill, project, { targets, corpus, count: options.count }));
  if (options.dryRun) {
    const quote = await writer.quote(jobs);
    return { result: { dryRun: true, quote, skipped }, text: [...notes, describeWriting(quote)].join("\n") };
  }
  const outputs = await writer.write(jobs);
  const generated: GeneratedTasks[] = [];
  await withHome(home, () =>
    withRehearser(project, host, options, async (rehearser) => {
      for (const [at, skill] of skills.entries()) {
        options.say(`Running the checks of the tasks for ${skill}.`);
        const terms = { skill, model: writer.agent.model, signal: options.signal };
        generated.push(await addTasks(outputs[at] as WrittenTasks, rehearser, terms));
      }
    }),
  );
  const filled = generated.filter(({ kept }) => kept.work > 0);
  const only = filled[0] && shellWord(filled[0].skill);
  const next = `A model wrote these tasks, so read them. Then measure how much the skill helps: evolve bench --only ${only}`;
  return {
    result: { skills: generated, skipped },
    text: [...notes, ...generated.map((each) => describeGenerated(each, options.cwd)), ...(only ? [next] : [])].join(
      "\n",
    ),
    exitCode: filled.length === generated.length ? EXIT.done : EXIT.couldNotRun,
  };
}

function skillsAsked(repo: string, targets: Targets, typed?: string): string[] {
  if (typed !== undefined) return [scopeOf(repo, targets, typed).skill];
  const names = [...new Set(skillsIn(targets).map(({ name }) => name))];
  if (names.length > 0) return names;
  throw new UserError({
    code: "no-skills",
    message: "The targets include no skill to write tasks for.",
    hint: "Add its SKILL.md to `targets` in evolve.yaml. For an instruction file, use `evolve corpus mine` and `evolve corpus rules`.",
  });
}

function jobFor(
  skill: string,
  { config }: Project,
  { targets, corpus, count }: { targets: Targets; corpus: Task[]; count: number },
): WriterJob<WrittenTasks> {
  const installed = skillsIn(laidTargets(targets, scopeOf(config.repo, targets, skill)));
  const prefix = installed.find(({ name }) => name === skill)?.prefix ?? "";
  const own = Object.entries(filesOfSkill(targets, skill)).filter(([path]) => path.startsWith(prefix));
  const descriptionAt = (folder: string) => String(fieldsOf(targets[`${folder}SKILL.md`] ?? "").description ?? "");
  const others = installed.filter(({ name }) => name !== skill);
  return tasksJob({
    skill,
    texts: Object.fromEntries(own.map(([path, text]) => [path.slice(prefix.length), text])),
    neighbours: Object.fromEntries(others.map(({ name, prefix }) => [name, descriptionAt(prefix)])),
    earlier: corpus.filter((task) => task.split === "train" && isTaskOf(skill, task)).map(({ prompt }) => prompt),
    targetGlobs: config.targets,
    count,
    hasJudge: Boolean(config.judge),
  });
}

async function addTasks(
  written: WrittenTasks,
  rehearser: Rehearser,
  { skill, model, signal }: { skill: string; model: string; signal: AbortSignal },
): Promise<GeneratedTasks> {
  const { project, targets } = rehearser;
  const { home, config } = project;
  const corpus = await readTasks(project);
  const { drafts, dropped: malformed } = draftsOf(written, { skill, hasJudge: Boolean(config.judge) });
  const text = Object.values(filesOfSkill(targets, skill)).join("\n");
  const { kept, dropped: invalid } = await validateDrafts(drafts, rehearser, { skill, text, corpus, signal });
  const work = kept.filter(({ kind }) => kind === "work");
  // Tasks are not looked for inside a task's folder.
  const isTask = corpus.some(({ file }) => dirname(file) === join(config.corpus, skill));
  const folder = isTask ? `${skill}-${GENERATED}` : skill;
  // Prompts that test loading say nothing of a skill by themselves, and would keep the command from being run again.
  const placed = placeDrafts(folder, work.length > 0 ? kept : [], corpus);
  const provenance = { source: GENERATED, promptModel: model };
  for (const { id, split, task, files } of placed)
    await writeTask(config.corpus, { id, task: { ...task, split, provenance }, files, inert: true });

  const dropped = [...malformed, ...invalid];
  const unchecked = written.instructions.filter(
    (each) => !work.some(({ instructions }) => instructions.includes(each)),
  );
  const details = join(layoutOf(home).evidence, "written", `dropped-${skill}.yaml`);
  await writeDurably(details, stringify({ dropped, unchecked }, { lineWidth: 0 }));
  const count = (word: string): number => placed.filter(({ kind, split }) => kind === word || split === word).length;
  const reasons = dropped.map(({ reason }) => reason);
  return {
    skill,
    folder: join(config.corpus, folder),
    kept: {
      work: count("work"),
      scenarios: new Set(work.map(({ scenario }) => scenario)).size,
      "must-load": count("must-load"),
      "must-not-load": count("must-not-load"),
      train: count("train"),
      holdout: count("holdout"),
    },
    instructions: { listed: written.instructions.length, checked: written.instructions.length - unchecked.length },
    dropped: Object.fromEntries(reasons.map((reason) => [reason, reasons.filter((each) => each === reason).length])),
    details,
  };
}

function describeGenerated(
  { skill, folder, kept, instructions, dropped, details }: GeneratedTasks,
  cwd: string,
): string {
  const drops = Object.entries(DROP_REASONS).flatMap(([reason, words]) => {
    const count = dropped[reason as DroppedDraft["reason"]];
    return count ? `  Dropped ${count}: ${words}.` : [];
  });
  const found = [
    `${skill}: ${kept.train} train and ${kept.holdout} held-out tasks, in ${relative(cwd, folder)}`,
    `  ${plural(kept.work, "task")} in ${plural(kept.scenarios, "scenario")}, with checks for ${instructions.checked} of ${plural(instructions.listed, "instruction")}.`,
    `  ${plural(kept["must-load"], "prompt")} on which it must load, and ${kept["must-not-load"]} on which it must not.`,
  ];
  const none = `${skill}: no valid task. Fix the cause and run this again for free, or pay for a new answer with another --count.`;
  const isWhole = drops.length === 0 && instructions.checked === instructions.listed;
  const where = isWhole ? [] : [`  Details: ${relative(cwd, details)}`];
  return [...(kept.work > 0 ? found : [none]), ...drops, ...where].join("\n");
}
