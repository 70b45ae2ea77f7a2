import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { benchmark } from "../benchmark/benchmark.ts";
import { freezeTest, type Terms } from "../benchmark/freeze.ts";
import { loadCorpus } from "../corpus/load.ts";
import { pinTasks } from "../corpus/pin.ts";
import { selectTasks } from "../corpus/select.ts";
import type { Arm } from "../domain/arm.ts";
import { driftFrom } from "../domain/candidate.ts";
import { digestOfJson } from "../domain/digest.ts";
import { ifMissing, UserError } from "../domain/errors.ts";
import { type AgentStamp, frozenTestSchema, stampOf } from "../domain/generation.ts";
import type { Host } from "../domain/host.ts";
import { copiesOf, type Incumbent } from "../domain/incumbent.ts";
import { missingFrom } from "../domain/line-edits.ts";
import { withOverlay } from "../domain/overlay.ts";
import type { Policy } from "../domain/policy.ts";
import type { Project } from "../domain/project.ts";
import { withoutNamesakes } from "../domain/skills.ts";
import type { Verdict } from "../domain/verdict.ts";
import { type Apply, editsOf, lastApply, sideOf } from "../store/applies.ts";
import { writeJson } from "../store/durable.ts";
import { filesIn, readBase, writeBase } from "../store/generations.ts";
import { readIncumbent } from "../store/incumbent.ts";
import { layoutOf } from "../store/layout.ts";
import { shortId, withRun } from "../store/run.ts";
import { readStored } from "../store/stored.ts";
import { type Rig, type RigOptions, withRig } from "../trial/rig.ts";
import type { Site } from "../trial/site.ts";
import { objectionTo } from "./precedent.ts";
import { presentOf } from "./present.ts";
import type { LoopResult } from "./run.ts";

export interface Recheck {
  /** `unconfirmed`: neither the change nor what it replaced was shown to win. */
  finding: "holds" | "regressed" | "unconfirmed";
  /** False when the budget ran out first. The next recheck then carries on. */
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
export function recheck(project: Project, host: Host, options: RigOptions = {}): Promise<Recheck> {
  return withRun(project.home, { command: "recheck", request: "" }, async (run) => {
    const incumbent = await readIncumbent(project);
    const apply = await standingApply(project, incumbent);
    if (!apply) {
      const hint = "It tests what `evolve apply` wrote. See `evolve status`.";
      throw new UserError({ code: "nothing-applied", message: "There is no applied change to recheck.", hint });
    }
    const corpus = selectTasks(await loadCorpus(project));
    const split = corpus.some((task) => task.split === "sealed") ? "sealed" : "holdout";
    const current = await pinTasks(selectTasks(corpus, { splits: [split] }), host);
    const purpose = { run: run.state.id, agents: [project.config.agent], tasks: current };
    return withRig(project, host, { ...options, ...purpose }, async (rig) => {
      const prefix = prefixOf(apply, stampOf(await rig.armOf("", {}), host.redact));
      const open = await openRound(rig, prefix, apply, incumbent);
      const { name, base, tasks } = open ?? { name: prefix + shortId(), base: incumbent.targets, tasks: current };
      await writeBase(filesOf(project.home, name, "helps"), base);
      const [replaced, applied] = withoutNamesakes([
        await rig.armOf("replaced", targetsWith({ ...incumbent, targets: base }, apply, "before")),
        await rig.armOf("applied", targetsWith({ ...incumbent, targets: base }, apply, "after")),
      ]);
      const generations = apply.records.map(({ generation }) => generation);
      const found = await judge(rig, name, { tasks, corpus }, { applied, replaced });
      const result = {
        ...found,
        generations,
        split,
        tasks: tasks.length,
        simulated: rig.simulated,
        spent: rig.ledger.spent(),
      } as const;
      if (found.closed) await writeJson(resultFile(project.home, name), { schemaVersion: 1, ...result });
      return result;
    });
  });
}

/** Whether the model or the agent has changed since the last apply was measured or rechecked. */
export async function isRecheckDue({ project, host, armOf }: Site): Promise<boolean> {
  const apply = await standingApply(project, await readIncumbent(project));
  if (!apply) return false;
  const now = stampOf(await armOf("", {}), host.redact);
  const done = (await roundsOf(project.home, prefixOf(apply, now))).some((name) =>
    existsSync(resultFile(project.home, name)),
  );
  return !done && digestOfJson(now) !== digestOfJson(apply.agent);
}

async function judge(
  rig: Rig,
  name: string,
  { tasks, corpus }: Pick<Terms, "tasks" | "corpus">,
  { applied, replaced }: Record<"applied" | "replaced", Arm>,
): Promise<Pick<Recheck, "finding" | "closed" | "verdicts">> {
  const test = async (question: string, arms: { incumbent: Arm; candidate: Arm }, policy: Policy): Promise<Verdict> => {
    const files = filesOf(rig.project.home, name, question);
    const frozen =
      (await readStored(files.test, frozenTestSchema)) ??
      (await freezeTest(rig, { arms, tasks, corpus, changed: [], chain: [], judged: 0, policy }));
    await writeJson(files.test, frozen);
    rig.onEvent({ type: "stage", name: `recheck: ${arms.candidate.name} against ${arms.incumbent.name}` });
    const match = { uid: `recheck-${name}-${question}`, test: frozen, arms, tasks, file: files.trials, sightings: {} };
    return (await benchmark(rig, match)).verdict;
  };
  const isClosed = (verdict: Verdict): boolean => verdict.decision !== "insufficient_evidence" || verdict.closed;

  // Scouting has no pairs, and so could not tell a change that harms from one that does nothing.
  const policy = { ...rig.project.config.gate, scouting: false };
  const helps = await test("helps", { incumbent: replaced, candidate: applied }, policy);
  if (helps.decision === "promote") return { finding: "holds", closed: true, verdicts: [helps] };
  if (!isClosed(helps) || (helps.gain?.estimate ?? 0) >= 0) {
    return { finding: "unconfirmed", closed: isClosed(helps), verdicts: [helps] };
  }
  const harms = await test("harms", { incumbent: applied, candidate: replaced }, { ...policy, costMetric: "none" });
  const finding = harms.decision === "promote" ? "regressed" : "unconfirmed";
  return { finding, closed: isClosed(harms), verdicts: [helps, harms] };
}

/** One that the working tree has gone back on, as after a pull request that was closed, is passed over. */
const standingApply = ({ home }: Project, { targets }: Incumbent): Promise<Apply | undefined> =>
  lastApply(home, (apply) => {
    const edits = editsOf(apply);
    return missingFrom(targets, edits).length < edits.length;
  });

function targetsWith(incumbent: Incumbent, apply: Apply, side: "before" | "after") {
  // A write names the real file, and the links to it are targets too. A mirror has a write of its own, which comes last.
  const linked = apply.writes.flatMap((write) => copiesOf(incumbent, write.path).map((path) => [path, write[side]]));
  return withOverlay(incumbent.targets, { ...Object.fromEntries(linked), ...sideOf(apply, side) });
}

const prefixOf = ({ number }: Apply, agent: AgentStamp): string => `${number}-${digestOfJson(agent).slice(0, 8)}-`;

const resultFile = (home: string, name: string): string => join(layoutOf(home).rechecks, name, "result.json");

const filesOf = (home: string, name: string, question: string) =>
  filesIn(join(layoutOf(home).rechecks, name, question));

const roundsOf = async (home: string, prefix: string): Promise<string[]> =>
  ((await readdir(layoutOf(home).rechecks).catch(ifMissing)) ?? []).filter((name) => name.startsWith(prefix));

/** A round that has no result yet and can go on, with the targets and tasks that it began with. */
async function openRound(site: Site, prefix: string, apply: Apply, tree: Incumbent) {
  const { home } = site.project;
  const present = presentOf(site);
  for (const name of await roundsOf(home, prefix)) {
    const files = filesOf(home, name, "helps");
    if (existsSync(resultFile(home, name)) || !existsSync(files.incumbent)) continue;
    const [test, base] = [await readStored(files.test, frozenTestSchema), await readBase(files)];
    const fits = driftFrom({ base, overlay: sideOf(apply, "after") }, tree).bound.length === 0;
    if (test && fits && !(await objectionTo(test, present)))
      return { name, base, tasks: await present.tasks(test.tasks) };
  }
  return undefined;
}
