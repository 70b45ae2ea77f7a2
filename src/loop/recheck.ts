import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { loadCorpus } from "../corpus/load.ts";
import { pinTasks } from "../corpus/pin.ts";
import { selectTasks, tasksInScope } from "../corpus/select.ts";
import { type Arm, armDigest } from "../domain/arm.ts";
import { driftFrom } from "../domain/candidate.ts";
import { digestOfJson } from "../domain/digest.ts";
import { ifMissing, UserError } from "../domain/errors.ts";
import { type AgentStamp, stampOf } from "../domain/generation.ts";
import { copiesOf, type Incumbent } from "../domain/incumbent.ts";
import { missingFrom } from "../domain/line-edits.ts";
import { withOverlay } from "../domain/overlay.ts";
import type { Policy } from "../domain/policy.ts";
import type { Host, Project } from "../domain/project.ts";
import type { SkillScope } from "../domain/skill-scope.ts";
import { isSameScope } from "../domain/skill-scope.ts";
import { withoutNamesakes } from "../domain/skills.ts";
import type { Verdict } from "../domain/verdict.ts";
import { type TrialOptions, type TrialServices, withServices } from "../runner/services.ts";
import { type Apply, editsOf, lastApply, sideOf } from "../store/applies.ts";
import { writeJson } from "../store/durable.ts";
import { listGenerations } from "../store/generations.ts";
import { readIncumbent } from "../store/incumbent.ts";
import { beginJob, readJob, withJobLog } from "../store/job-log.ts";
import { layoutOf } from "../store/layout.ts";
import { shortId, withRun } from "../store/run.ts";
import type { SandboxedProject } from "../trial/sandboxed.ts";
import { currentSetupOf } from "./current-setup.ts";
import { freezeTest, type TestTerms } from "./paired-test/freeze.ts";
import { type PairedTest, runPairedTest } from "./paired-test/run.ts";
import { objectionTo } from "./precedent.ts";
import type { LoopResult } from "./run.ts";

export interface Recheck {
  /** `unconfirmed`: neither the change nor what it replaced was shown to win. */
  finding: "holds" | "regressed" | "unconfirmed";
  /** False when the budget ran out first. The next recheck then resumes. */
  closed: boolean;
  generations: string[];
  split: "sealed" | "holdout";
  tasks: number;
  simulated: boolean;
  spent: LoopResult["spent"];
  /** The change against what it replaced and, if that looked worse, the reverse. */
  verdicts: Verdict[];
}

/** Tests the last applied change against what it replaced, with today's agent and on sealed tasks if there are any. */
export function recheck(whole: Project, host: Host, options: TrialOptions = {}): Promise<Recheck> {
  return withRun(whole.home, { command: "recheck", request: "" }, async (run) => {
    const incumbent = await readIncumbent(whole);
    const apply = await standingApply(whole, incumbent);
    if (!apply) {
      const hint = "It tests what `evolve apply` wrote. See `evolve status`.";
      throw new UserError({ code: "nothing-applied", message: "There is no applied change to recheck.", hint });
    }
    const project = { ...whole, only: await scopeOfApply(whole.home, apply) };
    const corpus = selectTasks(tasksInScope(await loadCorpus(project), project.only));
    const split = corpus.some((task) => task.split === "sealed") ? "sealed" : "holdout";
    const current = await pinTasks(selectTasks(corpus, { splits: [split] }), host);
    const purpose = { run: run.facts.id, agents: [project.config.agent], tasks: current };
    return withServices(project, host, { ...options, ...purpose }, async (services) => {
      const prefix = prefixOf(apply, stampOf(await services.armOf("", {}), host.redact));
      const open = await unfinishedRecheck(services, prefix, apply, incumbent);
      const { name, base, tasks } = open ?? { name: prefix + shortId(), base: incumbent.targets, tasks: current };
      const folder = folderOf(project.home, name);
      if (!open) await beginJob(folder, { targets: base });
      const arms = await armsOf(services, { ...incumbent, targets: base }, apply);
      const generations = apply.records.map(({ generation }) => generation);
      const found = await withJobLog(folder, recheckJobSchema, (log) =>
        testBothWays(services, { log, owner: `recheck-${name}`, tasks, corpus }, arms),
      );
      const result = {
        ...found,
        generations,
        split,
        tasks: tasks.length,
        simulated: services.simulated,
        spent: services.ledger.spent(),
      } as const;
      if (found.closed) await writeJson(resultFile(project.home, name), { schemaVersion: 1, ...result });
      return result;
    });
  });
}

/** Whether the model or the agent has changed since the last apply was measured or rechecked. */
export async function isRecheckDue({ project, host, armOf }: SandboxedProject): Promise<boolean> {
  const apply = await standingApply(project, await readIncumbent(project));
  if (!apply) return false;
  const now = stampOf(await armOf("", {}), host.redact);
  const done = (await rechecksOf(project.home, prefixOf(apply, now))).some((name) =>
    existsSync(resultFile(project.home, name)),
  );
  return !done && digestOfJson(now) !== digestOfJson(apply.agent);
}

async function testBothWays(
  services: TrialServices,
  { log, owner, tasks, corpus }: Pick<PairedTest, "log" | "owner" | "tasks"> & Pick<TestTerms, "corpus">,
  { applied, replaced }: Record<"applied" | "replaced", Arm>,
): Promise<Pick<Recheck, "finding" | "closed" | "verdicts">> {
  const test = async (stage: string, arms: TestTerms["arms"], policy: Policy): Promise<Verdict> => {
    const terms = { arms, tasks, corpus, changed: [], chain: [], judged: 0, policy };
    if (!log.tests.has(stage)) await log.freeze(stage, await freezeTest(services, terms));
    services.onEvent({ type: "stage", name: `recheck: ${arms.candidate.name} against ${arms.incumbent.name}` });
    return runPairedTest(services, { log, owner, stage, arms, tasks, sightings: {} });
  };
  const isClosed = (verdict: Verdict): boolean => verdict.decision !== "insufficient_evidence" || verdict.closed;

  // Scouting has no pairs, and so could not tell a change that harms from one that does nothing.
  const policy = { ...services.project.config.gate, scouting: false };
  const helps = await test("helps", { incumbent: replaced, candidate: applied }, policy);
  if (helps.decision === "promote") return { finding: "holds", closed: true, verdicts: [helps] };
  if (!isClosed(helps) || (helps.gain?.estimate ?? 0) >= 0) {
    return { finding: "unconfirmed", closed: isClosed(helps), verdicts: [helps] };
  }
  const harms = await test("harms", { incumbent: applied, candidate: replaced }, { ...policy, costMetric: "none" });
  const finding = harms.decision === "promote" ? "regressed" : "unconfirmed";
  return { finding, closed: isClosed(harms), verdicts: [helps, harms] };
}

/** A change that was measured under `--only` is rechecked in the same way. */
async function scopeOfApply(home: string, { records }: Apply): Promise<SkillScope | undefined> {
  const applied = (await listGenerations(home)).filter(({ id }) => records.some(({ generation }) => generation === id));
  const last = applied.at(-1);
  return last && applied.every((one) => isSameScope(one, last)) ? last.only : undefined;
}

/** One that the working tree has gone back on, as after a pull request that was closed, is passed over. */
const standingApply = ({ home }: Project, { targets }: Incumbent): Promise<Apply | undefined> =>
  lastApply(home, (apply) => {
    const edits = editsOf(apply);
    return missingFrom(targets, edits).length < edits.length;
  });

async function armsOf({ armOf }: SandboxedProject, base: Incumbent, apply: Apply) {
  const [replaced, applied] = withoutNamesakes([
    await armOf("replaced", targetsWith(base, apply, "before")),
    await armOf("applied", targetsWith(base, apply, "after")),
  ]);
  return { replaced, applied };
}

function targetsWith(incumbent: Incumbent, apply: Apply, side: "before" | "after") {
  // A write names the real file, and the links to it are targets too. A mirror has a write of its own, which comes last.
  const linked = apply.writes.flatMap((write) => copiesOf(incumbent, write.path).map((path) => [path, write[side]]));
  return withOverlay(incumbent.targets, { ...Object.fromEntries(linked), ...sideOf(apply, side) });
}

const prefixOf = ({ number }: Apply, agent: AgentStamp): string => `${number}-${digestOfJson(agent).slice(0, 8)}-`;

const folderOf = (home: string, name: string): string => join(layoutOf(home).rechecks, name);
const resultFile = (home: string, name: string): string => join(folderOf(home, name), "result.json");

const rechecksOf = async (home: string, prefix: string): Promise<string[]> =>
  ((await readdir(layoutOf(home).rechecks).catch(ifMissing)) ?? []).filter((name) => name.startsWith(prefix));

/** The first release did not keep the targets, so its rechecks resume only on the same ones. */
const recheckJobSchema = z.object({ targets: z.record(z.string(), z.string()).optional() });

/** A recheck that has no result yet and can resume, with the targets and tasks that it began with. */
async function unfinishedRecheck(sandboxed: SandboxedProject, prefix: string, apply: Apply, tree: Incumbent) {
  const { home } = sandboxed.project;
  const current = currentSetupOf(sandboxed);
  for (const name of await rechecksOf(home, prefix)) {
    const job = existsSync(resultFile(home, name)) ? undefined : await readJob(folderOf(home, name), recheckJobSchema);
    const [base = tree.targets, test] = [job?.facts.targets, job?.tests.get("helps")];
    if (!test || driftFrom({ base, overlay: sideOf(apply, "after") }, tree).bound.length > 0) continue;
    const arms = Object.values(await armsOf(sandboxed, { ...tree, targets: base }, apply)).map(armDigest);
    const isSame = job?.facts.targets || test.lines.every(({ result }) => !result || arms.includes(result.armDigest));
    if (isSame && !(await objectionTo(test.frozen, current)))
      return { name, base, tasks: await current.tasks(test.frozen.tasks) };
  }
  return undefined;
}
