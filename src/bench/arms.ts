import { existsSync } from "node:fs";
import { basename, posix, resolve } from "node:path";
import pLimit from "p-limit";
import { usableAgentSchema } from "../agents/adapters.ts";
import { GIT_MODE, git, listTree } from "../corpus/git.ts";
import { type AgentSpec, withAgentPaths } from "../domain/agent.ts";
import type { ArmSpec } from "../domain/bench.ts";
import { UserError } from "../domain/errors.ts";
import { type Incumbent, isUnder, targetMatcher } from "../domain/incumbent.ts";
import { withOverlay } from "../domain/overlay.ts";
import { parseInput, suggestion } from "../domain/parse.ts";
import type { Host, Project } from "../domain/project.ts";
import type { Targets } from "../domain/targets.ts";
import { readOverlayFolder } from "../loop/handwritten.ts";
import { draftOverlay, invalidOverlay } from "../propose/vet.ts";

import type { BenchArm } from "./result.ts";

/** Each word names an arm of evolve.yaml, a built-in arm, a git ref or an overlay's folder, tried in that order. */
export interface ArmChoice {
  against?: string;
  arm?: string[];
  overlay?: string[];
  reference?: string;
}

/** An arm before the version of its agent is known. */
export interface PlannedArm {
  name: string;
  role: BenchArm["role"];
  targets: Targets;
  agent: AgentSpec;
  /** The git ref that alone defines it. */
  ref?: string;
}

interface ArmSources {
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
export async function planArms(choice: ArmChoice, sources: ArmSources): Promise<PlannedArm[]> {
  const { overlay: folders = [], reference } = choice;
  const listed = [...new Set(choice.arm)];
  if (listed.length + folders.length === 0) listed.push("incumbent");
  // When the incumbent is itself listed, the list has every arm, and it opens with the baseline.
  const unlisted = listed.includes("incumbent") ? "none" : "incumbent";
  const listsBaseline = listed.includes("incumbent") && listed.length + folders.length > 1;
  const against = choice.against ?? (listsBaseline ? (listed[0] as string) : unlisted);
  const others = listed.length + folders.length > 1 ? listed.filter((word) => word !== against) : listed;

  const arms = [await planArm(against, "baseline", sources)];
  for (const word of others) arms.push(await planArm(word, "candidate", sources));
  for (const folder of folders) {
    const overlay = resolve(sources.cwd, folder);
    arms.push(await build(basename(overlay), "candidate", { overlay }, sources));
  }
  if (reference) arms.push(await planArm(reference, "reference", sources));
  return arms;
}

async function planArm(word: string, role: PlannedArm["role"], sources: ArmSources): Promise<PlannedArm> {
  const { project, host, cwd } = sources;
  const named = { ...BUILT_IN, ...project.config.arms };
  if (Object.hasOwn(named, word)) return build(word, role, named[word] as ArmSpec, sources);
  if (await commitOf(host, project.config.repo, word)) {
    return { ...(await build(word, role, { ref: word }, sources)), ref: word };
  }
  const places = word ? [resolve(cwd, word), resolve(project.home, "overlays", word)] : [];
  const overlay = places.find((place) => existsSync(`${place}/`));
  if (overlay) return build(basename(overlay), role, { overlay }, sources);
  const names = Object.keys(named);
  throw new UserError({
    code: "unknown-arm",
    message: `"${word}" is no arm, git ref or overlay folder${suggestion(word, names)}. The arms are: ${names.join(", ")}.`,
    hint: `Define it under \`arms\` in ${project.configFile} or, if it is a branch, fetch it.`,
  });
}

async function build(name: string, role: PlannedArm["role"], spec: ArmSpec, sources: ArmSources): Promise<PlannedArm> {
  const { project, host, incumbent } = sources;
  const { config, configFile, home } = project;
  let targets = spec.targets === "none" ? {} : incumbent.targets;
  if (spec.ref !== undefined) targets = await targetsAt(host, config.repo, spec.ref, incumbent);
  if (spec.overlay) {
    const folder = resolve(home, spec.overlay);
    const { edits } = await readOverlayFolder(folder);
    const { overlay, problems } = draftOverlay(edits, { ...incumbent, targets }, config.overlay);
    if (problems.length > 0) throw invalidOverlay(folder, problems);
    targets = withOverlay(targets, overlay);
  }
  const base = (spec.agent?.kind ?? config.agent.kind) === config.agent.kind ? config.agent : {};
  const written = { ...base, ...spec.agent, ...(spec.notes && { steps: NOTES_STEPS }) };
  const agent = parseInput(usableAgentSchema, written, `${configFile}: arms.${name}.agent`);
  return { name, role, targets, agent: withAgentPaths(agent, home) };
}

/** How many links may lie on the way to one target. */
const MOST_LINKS = 4;

/**
 * The commit that `ref` names, if any. A pull request's checkout often has its base only as `origin/<ref>`, and
 * `<ref>...` is, as in git, the commit at which HEAD left it.
 */
export async function commitOf(host: Host, repo: string, ref: string): Promise<string | undefined> {
  const ask = (...args: string[]) =>
    git(host, repo, args).then(
      (output) => String(output).trim(),
      () => undefined,
    );
  const [, left, right] = /^(.+?)\.\.\.(.*)$/.exec(ref) ?? [];
  if (left) {
    const [one, other] = [await commitOf(host, repo, left), await commitOf(host, repo, right || "HEAD")];
    return one && other && ask("merge-base", one, other);
  }
  const parse = (name: string) => ask("rev-parse", "--verify", "--quiet", "--end-of-options", `${name}^{commit}`);
  return (await parse(ref)) ?? parse(`origin/${ref}`);
}

/** The targets as a checkout of `ref` would hold them: links are followed, and line ends converted. */
async function targetsAt(host: Host, repo: string, ref: string, incumbent: Incumbent): Promise<Targets> {
  const commit = await commitOf(host, repo, ref);
  if (!commit) {
    const hint = "Correct the arm's `ref`, or fetch that commit.";
    throw new UserError({ code: "unknown-ref", message: `"${ref}" names no commit of ${repo}.`, hint });
  }
  const limit = pLimit(8);
  const read = async (how: string, path: string) =>
    String(await limit(git, host, repo, ["cat-file", how, `${commit}:./${path}`]));
  const entries = [...(await listTree(host, repo, commit))].filter(({ mode }) => mode !== GIT_MODE.submodule);
  const links = await Promise.all(
    entries
      .filter(({ mode }) => mode === GIT_MODE.link)
      .map(async ({ path }) => ({ path, to: posix.join(path, "..", await read("blob", path), ".") })),
  );
  const isTarget = targetMatcher(incumbent);
  const texts = entries.map(async ({ path: file, mode }) => {
    const names = mode === GIT_MODE.link ? [] : namesOf(file, links).filter(isTarget);
    if (names.length === 0) return [];
    const text = await read("--filters", file);
    return [file, ...names].map((name) => [name, text]);
  });
  return Object.fromEntries((await Promise.all(texts)).flat());
}

/** Every path by which a file can be reached. */
function namesOf(file: string, links: { path: string; to: string }[], depth = 0): string[] {
  const leading = depth < MOST_LINKS ? links.filter(({ to }) => isUnder(to, file)) : [];
  return [file, ...leading.flatMap(({ path, to }) => namesOf(path + file.slice(to.length), links, depth + 1))];
}
