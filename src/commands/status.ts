import { relative } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { readTasks } from "../corpus/load.ts";
import { pinTasks } from "../corpus/pin.ts";
import { describeScreening } from "../domain/edit.ts";
import { messageOf } from "../domain/errors.ts";
import type { Generation } from "../domain/generation.ts";
import { describeProgress, type Progress } from "../domain/progress.ts";
import type { Host, Project } from "../domain/project.ts";
import { describeSize } from "../domain/size.ts";
import { ageInDays } from "../domain/time.ts";
import { dollars, plural, printable, shellWord } from "../domain/words.ts";
import { resumptionOf } from "../loop/resume.ts";
import { stagedAfter } from "../loop/staged.ts";
import { setupReader } from "../loop/standing.ts";
import { expiryWithAncestors, isFresh, type Lineage, readLineage, undecidedIn } from "../promotion/lineage.ts";
import { refusalOf } from "../promotion/plan.ts";
import { endingOf, wordsFor } from "../report/ending.ts";
import { readProgress } from "../runner/tracker.ts";
import { lastApply } from "../store/applies.ts";
import { generationFiles, readSize } from "../store/generations.ts";
import { layoutOf } from "../store/layout.ts";
import { tryLock } from "../store/lock.ts";
import { describeNeverPassed, type NeverPassed, neverPassed } from "../store/never-passed.ts";
import { readRun } from "../store/run.ts";
import { readSpend } from "../store/spend.ts";

const EXPIRING_DAYS = 7;
const MOST_TASKS = 20;
const POLL_MS = 1000;

/** What is running, spent, pending and expiring. It changes nothing. */
export async function status(project: Project, host: Host) {
  const { home, config } = project;
  const [running, run, spend, lineage, apply, tasks] = await Promise.all([
    isRunning(home),
    readRun(home),
    readSpend(layoutOf(home).spend, new Date()),
    readLineage(project, host),
    lastApply(home),
    // What is wrong with a corpus is for `corpus check` and `doctor` to say.
    readTasks(project)
      .then((corpus) => pinTasks(corpus, host))
      .catch(() => []),
  ]);
  const all = [...lineage.history.values()];
  const work = await openWork(lineage, host);
  const staged = await stagedAfter(
    lineage,
    work.pending.flatMap(({ id }) => lineage.history.get(id) ?? []),
  );
  return {
    running,
    /** The run under way, or else the last one. */
    run: run && { ...run, spent: spend.runs.find((one) => one.run === run.id) },
    progress: running && run ? await readProgress(home, run.pid) : undefined,
    spent: {
      month: spend.month,
      monthUsd: spend.monthUsd,
      monthlyCap: config.budget.monthlyUsd,
      totalUsd: spend.totalUsd,
    },
    ...work,
    /** For each unfinished generation that ran under `--only`, its skill. */
    unfinishedOnly: Object.fromEntries(
      all.flatMap(({ id, only }) => (only && work.unfinished.includes(id) ? [[id, only.skill]] : [])),
    ),
    /** The edits that the screen has kept and no test has proven, and those that a hand edit has displaced. */
    staged: staged.edits.map((edit) => ({ ...edit, only: lineage.history.get(edit.id)?.only?.skill })),
    displaced: staged.gone.flatMap(({ id, title, why }) => (why === "conflict" ? { id, title } : [])),
    unfair: all.flatMap(({ edit }) => edit?.unfair ?? []).filter(({ task }) => tasks.some(({ id }) => id === task)),
    neverPassed: await neverPassed(home, tasks),
    applied: apply && { generations: apply.records.map(({ generation }) => generation), appliedAt: apply.appliedAt },
    generations: {
      count: all.length,
      latest: all.slice(-LATEST).map((one) => ({
        ...briefOf(one),
        decision: one.outcome?.decision,
        label: wordsFor(endingOf(one)).label.toLowerCase(),
      })),
    },
  };
}
type Status = Awaited<ReturnType<typeof status>>;

/** Shows the progress of the run under way, until it ends or `signal` aborts. */
export async function follow(home: string, show: (progress?: Progress) => void, signal: AbortSignal): Promise<void> {
  while (!signal.aborted && (await isRunning(home))) {
    const run = await readRun(home);
    show(run && (await readProgress(home, run.pid)));
    await sleep(POLL_MS, undefined, { signal }).catch(() => {});
  }
}

export function describeStatus(found: Status, cwd: string): string {
  const { running, run, progress, spent, pending, unfinished, blocked, applied, generations } = found;
  const cap = spent.monthlyCap === undefined ? "" : ` of ${dollars(spent.monthlyCap)}`;
  const label = ({ idea, simulated }: GenerationBrief): string =>
    `${idea ?? ""}${simulated ? " (simulated)" : ""}`.trim();
  const rows: [string, string[]][] = [
    [running ? "Running" : "Last run", [run ? describeRunState(run, running) : "none yet"]],
    ["Progress", progress ? describeProgress(progress) : []],
    ["Spent", [`${dollars(spent.monthUsd)}${cap} in ${spent.month}, ${dollars(spent.totalUsd)} in all`]],
    [
      "Pending",
      pending.flatMap((one) => [
        `${one.id}  ${label(one)}`,
        ...[one.proof, ...(one.size ? describeSize(one.size) : [])].map((line) => `      ${line}`),
        `      ${one.daysLeft < EXPIRING_DAYS ? "EXPIRING:" : "expires"} in ${plural(one.daysLeft, "day")}: evolve apply ${shellWord(relative(cwd, one.record))}`,
      ]),
    ],
    [
      "Staged",
      found.staged.flatMap(({ id, title, screening, only }) => [
        `${id}  ${title}${only ? ` (--only ${only})` : ""}`,
        `      ${describeScreening(screening)}`,
      ]),
    ],
    ["", found.staged.length > 0 ? ["These are not proven yet. `evolve drop NUMBER` takes one out."] : []],
    [
      "Set aside",
      found.displaced.map(({ id, title }) => `${id}  ${title} (the lines that it edits have changed since)`),
    ],
    [
      "Unfinished",
      running
        ? []
        : unfinished.map(
            (id) =>
              `${id}, which the next run${id in found.unfinishedOnly ? ` with --only ${found.unfinishedOnly[id]}` : ""} resumes`,
          ),
    ],
    [
      "Blocked",
      blocked.flatMap((one) => [
        `${one.id}  ${label(one)}`,
        `      cannot be ${one.record ? "applied" : "resumed"}: ${one.reason}`,
      ]),
    ],
    ["Never passed", describeUnpassed(found.neverPassed)],
    ["Called unfair", found.unfair.slice(-MOST_TASKS).map(({ task, reason }) => `${task}  ${reason}`)],
    ["Applied", applied ? [`${applied.generations.join(" and ")}, at ${applied.appliedAt}`] : []],
    [
      plural(generations.count, "generation"),
      [
        ...(generations.count > LATEST ? [`The last ${LATEST}:`] : []),
        ...generations.latest.map((one) => `${one.id}  ${one.label}  ${label(one)}`),
      ],
    ],
  ];
  return rows.flatMap(([name, lines]) => lines.map((line, at) => `${(at ? "" : name).padEnd(17)}${line}`)).join("\n");
}

/** Those with the most trials come first, since they are the likeliest to be unfair. */
function describeUnpassed(tasks: NeverPassed[]): string[] {
  const shown = tasks.toSorted((a, b) => b.trials - a.trials).slice(0, MOST_TASKS);
  const more = tasks.length > shown.length ? [`and ${tasks.length - shown.length} more, which --json lists`] : [];
  return [...shown.map((task) => printable(`${task.id}  ${describeNeverPassed(task)}`)), ...more];
}

function describeRunState(
  { command, startedAt, finishedAt, pid, spent }: NonNullable<Status["run"]>,
  running: boolean,
): string {
  const state = running ? `process ${pid}` : finishedAt ? "finished" : "interrupted: the same command resumes it";
  const lost = spent?.interruptedUsd ? ` (${dollars(spent.interruptedUsd)} on interrupted work)` : "";
  const cost = spent?.usd ? `, ${dollars(spent.usd)}` : "";
  const used = spent ? `, ${plural(spent.trials, "trial")}${cost}${lost}` : "";
  return `${command}, started ${startedAt}${used}, ${state}`;
}

async function isRunning(home: string): Promise<boolean> {
  const release = await tryLock(home, 0.05);
  await release?.();
  return !release;
}

type GenerationBrief = ReturnType<typeof briefOf>;

interface OpenWork {
  /** Promotions that await review and that apply would accept, oldest first. */
  pending: Awaited<ReturnType<typeof pendingOf>>[];
  /** Generations that the next run will resume. */
  unfinished: string[];
  /** Promotions that apply would refuse, each with its `record`, and unfinished generations that cannot go on. */
  blocked: (GenerationBrief & { record?: string; reason: string })[];
}

/** What has expired is listed while it is among this many newest generations. */
const LATEST = 5;

/** It asks the code that apply and a run ask, so that it agrees with them. */
async function openWork(lineage: Lineage, host: Host): Promise<OpenWork> {
  const all = [...lineage.history.values()];
  const undecided = undecidedIn(lineage);
  const open = all.filter((one) => undecided.includes(one) || !one.outcome?.closed);
  const recent = open.filter((one) => isFresh(one, lineage) || all.slice(-LATEST).includes(one));
  const work: OpenWork = { pending: [], unfinished: [], blocked: [] };
  if (recent.length === 0) return work;

  const { project } = lineage;
  const setupFor = setupReader(project, host);
  for (const generation of recent) {
    const { id, outcome } = generation;
    const record = outcome?.closed ? generationFiles(project.home, id).record : undefined;
    const reason = await setupFor(generation)
      .then(async (current) =>
        record
          ? (await refusalOf(id, lineage, current))?.reason
          : (await resumptionOf(generation, lineage, current)).objection,
      )
      .catch(messageOf);
    if (reason) work.blocked.push({ ...briefOf(generation), record, reason });
    else if (record) work.pending.push(await pendingOf(generation, record, lineage));
    else work.unfinished.push(id);
  }
  return work;
}

const briefOf = ({ id, edit, candidate, simulated }: Generation) => ({
  id,
  idea: candidate?.idea ?? edit?.title,
  simulated,
});

async function pendingOf(generation: Generation, record: string, lineage: Lineage) {
  const expiresAt = expiryWithAncestors(generation, lineage);
  return {
    ...briefOf(generation),
    record,
    /** What its test proved, in a sentence. */
    proof: wordsFor(endingOf(generation)).why,
    size: await readSize(generationFiles(lineage.project.home, generation.id)).catch(() => undefined),
    expiresAt,
    daysLeft: Math.floor(-ageInDays(expiresAt, new Date())),
  };
}
