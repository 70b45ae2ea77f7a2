import { existsSync } from "node:fs";
import { basename, resolve } from "node:path";
import { type AgentSpec, agentSchema, withAgentPaths } from "../domain/agent.ts";
import type { ArmSpec } from "../domain/bench-settings.ts";
import { UserError } from "../domain/errors.ts";
import type { Incumbent } from "../domain/incumbent.ts";
import { withOverlay } from "../domain/overlay.ts";
import { parseInput, suggestion } from "../domain/parse.ts";
import type { Host, Project } from "../domain/project.ts";
import type { Targets } from "../domain/targets.ts";
import { readOffered } from "../loop/handwritten.ts";
import { draftOverlay, invalidOverlay } from "../propose/overlay.ts";
import { commitOf, targetsAt } from "./git-targets.ts";
import type { BenchArm } from "./result.ts";

/** Each word names an arm of evolve.yaml, a built-in arm, a git ref or an overlay's folder, tried in that order. */
export interface ArmChoice {
  against?: string;
  arm?: string[];
  overlay?: string[];
  reference?: string;
}

/** An arm before the version of its agent is known. */
export interface Entrant {
  name: string;
  role: BenchArm["role"];
  targets: Targets;
  agent: AgentSpec;
  /** The git ref that alone defines it. */
  ref?: string;
}

export interface Ground {
  project: Project;
  host: Host;
  incumbent: Incumbent;
  /** Folders on the command line are relative to it. */
  cwd: string;
}

const BUILT_IN: Record<string, ArmSpec> = {
  incumbent: {},
  none: { targets: "none" },
  notes: { targets: "none", notes: true },
};

const NOTES_STEPS = [
  {
    prompt:
      "You will be given the task below in a fresh session. Do not start on it, and change no file. Look around, " +
      "and reply with notes for yourself: the conventions, commands and pitfalls that it calls for.\n\n{prompt}",
  },
  { prompt: "{prompt}\n\nYour own notes on this task:\n\n{answer}" },
];

/** The baseline comes first. */
export async function entrantsOf(choice: ArmChoice, ground: Ground): Promise<Entrant[]> {
  const { overlay: folders = [], reference } = choice;
  const listed = [...new Set(choice.arm)];
  if (listed.length + folders.length === 0) listed.push("incumbent");
  // When the incumbent is itself listed, the list is the whole field, and it opens with the baseline.
  const unlisted = listed.includes("incumbent") ? "none" : "incumbent";
  const isField = listed.includes("incumbent") && listed.length + folders.length > 1;
  const against = choice.against ?? (isField ? (listed[0] as string) : unlisted);
  const others = listed.length + folders.length > 1 ? listed.filter((word) => word !== against) : listed;

  const entrants = [await entrantOf(against, "baseline", ground)];
  for (const word of others) entrants.push(await entrantOf(word, "candidate", ground));
  for (const folder of folders) {
    const overlay = resolve(ground.cwd, folder);
    entrants.push(await build(basename(overlay), "candidate", { overlay }, ground));
  }
  if (reference) entrants.push(await entrantOf(reference, "reference", ground));
  return entrants;
}

async function entrantOf(word: string, role: Entrant["role"], ground: Ground): Promise<Entrant> {
  const { project, host, cwd } = ground;
  const named = { ...BUILT_IN, ...project.config.arms };
  if (Object.hasOwn(named, word)) return build(word, role, named[word] as ArmSpec, ground);
  if (await commitOf(host, project.config.repo, word)) {
    return { ...(await build(word, role, { ref: word }, ground)), ref: word };
  }
  const places = word ? [resolve(cwd, word), resolve(project.home, "overlays", word)] : [];
  const overlay = places.find((place) => existsSync(`${place}/`));
  if (overlay) return build(basename(overlay), role, { overlay }, ground);
  const names = Object.keys(named);
  throw new UserError({
    code: "unknown-arm",
    message: `"${word}" is no arm, git ref or overlay folder${suggestion(word, names)}. The arms are: ${names.join(", ")}.`,
    hint: `Define it under \`arms\` in ${project.configFile} or, if it is a branch, fetch it.`,
  });
}

async function build(name: string, role: Entrant["role"], spec: ArmSpec, ground: Ground): Promise<Entrant> {
  const { project, incumbent } = ground;
  const own = spec.targets === "none" ? {} : incumbent.targets;
  const base = spec.ref === undefined ? own : await targetsOfRef(spec.ref, ground);
  const targets = spec.overlay ? await overlaid(base, resolve(project.home, spec.overlay), ground) : base;
  return { name, role, targets, agent: agentOf(name, spec, project) };
}

async function targetsOfRef(ref: string, { project, host, incumbent }: Ground): Promise<Targets> {
  const { repo } = project.config;
  const commit = await commitOf(host, repo, ref);
  if (commit) return targetsAt(host, repo, commit, incumbent);
  throw new UserError({
    code: "unknown-ref",
    message: `"${ref}" names no commit of ${repo}.`,
    hint: "Correct the arm's `ref`, or fetch that commit.",
  });
}

async function overlaid(targets: Targets, folder: string, { project, incumbent }: Ground): Promise<Targets> {
  const { edits } = await readOffered(folder);
  const { overlay, problems } = draftOverlay(edits, { ...incumbent, targets }, project.config.overlay);
  if (problems.length > 0) throw invalidOverlay(folder, problems);
  return withOverlay(targets, overlay);
}

function agentOf(name: string, { agent: changes = {}, notes }: ArmSpec, project: Project): AgentSpec {
  const { config, configFile, home } = project;
  const base = (changes.kind ?? config.agent.kind) === config.agent.kind ? config.agent : {};
  const written = { ...base, ...changes, ...(notes && { steps: NOTES_STEPS }) };
  return withAgentPaths(parseInput(agentSchema, written, `${configFile}: arms.${name}.agent`), home);
}
