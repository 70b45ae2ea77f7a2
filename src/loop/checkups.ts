import { sum } from "simple-statistics";
import { INSTRUCTION_FILES } from "../agents/adapters.ts";
import type { AgentRun } from "../agents/run.ts";
import { callsModel } from "../agents/version.ts";
import type { Finding } from "../corpus/inspect.ts";
import type { Arm } from "../domain/arm.ts";
import { fieldsOf } from "../domain/front-matter.ts";
import { copiesOf, type Incumbent } from "../domain/incumbent.ts";
import { skillsIn } from "../domain/skills.ts";
import { isSkill, pathMatcher, skillOf, type Targets } from "../domain/targets.ts";
import type { PinnedTask } from "../domain/task.ts";
import type { TrialResult } from "../domain/trial.ts";
import { clip, plural, some } from "../domain/words.ts";
import { hasText, isTelling } from "../gateway/exposure.ts";
import { proposerTask } from "../propose/ask.ts";
import { NEVER_RAN } from "../runner/unusable.ts";
import { DRY_RUN_SECONDS, dryRun } from "../trial/dry-run.ts";
import type { SandboxedProject } from "../trial/sandboxed.ts";

/** What one free check of a project found. A warning weakens the measurement, and a failure makes it worthless. */
export type Checkup = { status: "ok" | "skip"; message: string } | FailedCheckup;

interface FailedCheckup {
  status: "warn" | "fail";
  message: string;
  fix: string;
}

export const ok = (message: string): Checkup => ({ status: "ok", message });
export const skip = (message: string): Checkup => ({ status: "skip", message });
export const warn = (message: string, fix: string): FailedCheckup => ({ status: "warn", message, fix });
export const fail = (message: string, fix: string): FailedCheckup => ({ status: "fail", message, fix });

export const isProblem = (checkup: Checkup): checkup is FailedCheckup => "fix" in checkup;

/** Names the gravest of a corpus's findings. */
export function checkFindings(findings: Finding[]): Checkup {
  const errors = findings.filter(({ severity }) => severity === "error");
  const gravest = errors.length > 0 ? errors : findings;
  const [first] = gravest;
  if (!first) return ok("No task is broken or weak.");
  const others = [...new Set(gravest.slice(1).flatMap(({ tasks }) => tasks))];
  const more = gravest.length > 1 ? ` ${plural(gravest.length - 1, "more finding")}: ${some(others)}.` : "";
  const message = `${some(first.tasks)}: ${clip(first.message.split("\n")[0] ?? "", 400)}${more}`;
  const fix = first.kind === "breaks-rule" ? "Check that your team keeps this rule." : "Fix or remove those tasks.";
  return (errors.length > 0 ? fail : warn)(message, `${fix} \`evolve corpus check\` lists it all.`);
}

export function checkTargets({ targets, globs }: Incumbent, repo: string): Checkup {
  const paths = Object.keys(targets);
  const idle = globs.filter((glob) => {
    const matches = pathMatcher([glob]);
    return !glob.startsWith("!") && !paths.some((path) => matches(path));
  });
  const fix = "Correct `targets`, whose globs are relative to `repo`, or add such a file.";
  // This is how `init` sets up a repository that has no instructions yet.
  if (paths.length === 0 && globs.some((glob) => INSTRUCTION_FILES.has(glob)))
    return warn(
      `No file in ${repo} matches \`targets\` yet, so a run will propose one.`,
      `None, unless you have instructions already. If so: ${fix}`,
    );
  if (paths.length === 0) return fail(`No file in ${repo} matches \`targets\` (${some(globs)}).`, fix);
  if (idle.length > 0) return warn(`No file in ${repo} matches ${some(idle)}.`, fix);
  return ok(`${plural(paths.length, "file")}: ${some(paths, 3)}.`);
}

const MOUNT_IT =
  "The sandbox holds the system's programs and the workspace. Add anything else to `environment.mounts`: see docs/environments.md.";

/** The incumbent, up to its first request. */
export async function firstRequestOf(
  sandboxed: SandboxedProject,
  targets: Targets,
  task: PinnedTask,
  signal: AbortSignal,
) {
  const arm = await sandboxed.armOf("incumbent", targets);
  return { arm, run: await dryRun(sandboxed, { task, arm, watched: watchedFor(targets) }, signal) };
}

/** Whether an agent started in the sandbox and got as far as asking its model. */
export function checkAgent(
  { agent, agentVersion }: Arm,
  { ending, exposure, exitCode, transcript }: AgentRun,
): Checkup {
  const name = agent.kind === "command" ? `The command ${agent.command?.[0]}` : agentVersion;
  const said = clip(transcript.flatMap((event) => (event.type === "note" ? [event.text] : [])).join(" "), 600);
  if (ending?.kind === "fault")
    return fail(clip(ending.message, 1000), "Correct that, or the agent's options. docs/agents.md lists the causes.");
  if (exposure) return ok(`${name} runs in the sandbox, and is set to call ${agent.model}.`);
  if (NEVER_RAN.includes(exitCode ?? 0)) return fail(`${name} cannot run in the sandbox. ${said}`, MOUNT_IT);
  if (ending && callsModel(agent)) {
    const fix = "Look for a hook or an MCP server that hangs without the network.";
    return warn(`${name} called no model within ${DRY_RUN_SECONDS} seconds.`, fix);
  }
  if (exitCode)
    return warn(`${name} failed before it called any model. ${said}`, `Ignore this if that is expected. ${MOUNT_IT}`);
  return ok(`${name} runs in the sandbox. It called no model, so its cost is unknown.`);
}

export async function checkProposer(
  sandboxed: SandboxedProject,
  targets: Targets,
  signal: AbortSignal,
): Promise<Checkup> {
  const { proposer } = sandboxed.project.config;
  if (!proposer) return ok("The agent under test also writes the edits.");
  const arm = await sandboxed.armOf("proposer", targets, proposer);
  const task = await proposerTask(sandboxed, "Read /evidence, and improve the instructions in this folder.");
  const run = await dryRun(sandboxed, { task, arm, asProposer: true }, signal);
  // A script may well fail for want of evidence.
  const excused = !callsModel(proposer) && !NEVER_RAN.includes(run.exitCode ?? 0);
  return checkAgent(arm, excused ? { ...run, exitCode: 0 } : run);
}

type Exposure = TrialResult["exposure"];

export const NO_MODEL = "The agent called no model.";
/** No path holds a NUL, so this key clashes with no target. */
const nameKey = (path: string): string => `${path}\0name`;

/** The targets' text and their names: a model that is told where a file is, as Codex tells it of skills, can open it. */
function watchedFor(targets: Targets): Targets {
  // A skill may be laid in another folder. System prompts speak of instruction files whether or not there are any.
  const named = Object.keys(targets).filter((path) => !INSTRUCTION_FILES.has(path) && path !== "SKILL.md");
  const nameOf = (path: string): string => (isSkill(path) ? `${skillOf(path)}/SKILL.md` : path);
  return { ...targets, ...Object.fromEntries(named.map((path) => [nameKey(path), nameOf(path)])) };
}

/** Whether an agent either shows this target to its model from the start, or never. */
export const isUpFront = (path: string): boolean => INSTRUCTION_FILES.has(path) || isSkill(path);

const SHORTEN_IT =
  "Split the file, or shorten it. Codex loads 32,768 bytes of AGENTS.md, unless the .codex/config.toml in a task's starting files sets `project_doc_max_bytes`.";

/** From what a first request carried of `watchedFor` the targets. */
export function checkReach(incumbent: Incumbent, exposure: Exposure, cutAt: TrialResult["cutAt"] = {}): Checkup {
  const paths = Object.keys(incumbent.targets).filter((path) => hasText(incumbent.targets[path] ?? ""));
  if (paths.length === 0) return skip("There is no text to look for.");
  if (!exposure) return skip(NO_MODEL);
  const seen = (path: string) => copiesOf(incumbent, path).some((copy) => exposure[copy] || exposure[nameKey(copy)]);
  const unseen = paths.filter((path) => !seen(path));
  const missed = unseen.filter(isUpFront);
  const crowded = crowdedOut(incumbent.targets, missed);
  if (unseen.length === paths.length)
    return fail(`The agent's first request to the model holds nothing of ${some(unseen)}.`, fixFor(unseen, crowded));
  const others = missed.filter((path) => !crowded.includes(path));
  const cut = paths.filter((path) => path in cutAt);
  const found = [
    ...cut.map((path) => `The agent stops loading ${path} at line ${cutAt[path]}, so the model never sees the rest.`),
    crowded.length > 0 &&
      `The agent's listing of skills overflows, so the model gets no description of ${some(crowded)}.`,
    others.length > 0 && `The model is shown nothing of ${some(others)}.`,
  ];
  const fixes = [cut.length > 0 && SHORTEN_IT, fixFor(missed, crowded)];
  if (found.some(Boolean)) return warn(found.filter(Boolean).join(" "), fixes.filter(Boolean).join(" "));
  const whole = paths.filter((path) => exposure[path] === "text").length;
  const parts = [
    whole > 0 && `holds the text of ${plural(whole, "target")}`,
    paths.length > whole + unseen.length && `lists ${plural(paths.length - whole - unseen.length, "target")} to open`,
  ];
  const rest = unseen.length > 0 ? ` The agent must find the rest itself: ${some(unseen, 3)}.` : "";
  return ok(`The first request to the model ${parts.filter(Boolean).join(" and ")}.${rest}`);
}

/** Claude Code gives its listing about 8,000 characters, of which its own skills take a part. */
const CROWDED_CHARACTERS = 3000;

/** The skills among `missed` that the agent would list if it had the room. */
function crowdedOut(targets: Targets, missed: string[]): string[] {
  const listed = skillsIn(targets).flatMap(({ name, prefix }) => {
    const path = `${prefix}SKILL.md`;
    const { description, paths, "disable-model-invocation": disabled } = fieldsOf(targets[path] ?? "");
    return description && !paths && disabled !== "true" ? { name, path, size: String(description).length } : [];
  });
  const sizes = new Map(listed.map(({ name, size }) => [name, name.length + size]));
  return sum([...sizes.values()]) < CROWDED_CHARACTERS
    ? []
    : missed.filter((path) => listed.some((one) => one.path === path));
}

function fixFor(paths: string[], crowded: string[]): string {
  const fixes = [
    crowded.length > 0 &&
      "Pass --only SKILL to leave out unrelated skills. If users install all of these together, shorten their descriptions.",
    paths.some((path) => isSkill(path) && !crowded.includes(path)) &&
      "A SKILL.md needs front matter with a `name` and a `description`, and must not be disabled.",
    paths.some((path) => INSTRUCTION_FILES.has(path)) &&
      "The agent may read only its own instruction file, such as CLAUDE.md: import this one there (`@AGENTS.md`), or make that one the target.",
    !paths.every(isUpFront) && "Name any other file in a skill or an instruction file, so that the agent opens it.",
  ];
  return fixes.filter(Boolean).join(" ");
}

/** Whether the first request of an arm without targets holds their text all the same. */
export async function checkBareRequest(
  sandboxed: SandboxedProject,
  targets: Targets,
  task: PinnedTask,
  signal: AbortSignal,
): Promise<Checkup> {
  const { exposure } = await dryRun(
    sandboxed,
    { task, arm: await sandboxed.armOf("none", {}), watched: targets },
    signal,
  );
  if (!exposure) return skip(NO_MODEL);
  const leaked = copiedTargets(targets, exposure);
  if (leaked.length === 0) return ok("Without the targets, none of their text reaches the model.");
  return fail(
    `Without the targets, the model is still shown the text of ${some(leaked)}.`,
    "Add the file that holds the copy to `targets`, or take it out of the start state, the prompt, `system`, the plugins or the mounts.",
  );
}

/** The targets of which enough was seen to tell a copy from a common phrase. */
export const copiedTargets = (targets: Targets, seen: NonNullable<Exposure>): string[] =>
  Object.entries(seen).flatMap(([path, part]) => (isTelling(targets[path] ?? "", part) ? path : []));
