import picomatch from "picomatch";
import { type Digest, digestOfJson } from "../../domain/digest.ts";
import { isUnder } from "../../domain/incumbent.ts";
import { pathMatcher } from "../../domain/targets.ts";
import type { TrialJob } from "../../domain/trial.ts";
import { withoutIgnored } from "../ignore.ts";
import { runScript, type SandboxedSlot } from "../programs.ts";
import { asFolder, EMPTY, edited, entryAt, type Folder, leavesOf, mapLeaves } from "../tree.ts";
import type { TreeCache } from "./cache.ts";
import { hiddenInCommit, treeOfCommit } from "./commit.ts";
import type { Contents } from "./contents.ts";
import { gitStateScript, withRepository } from "./repository.ts";

export type StartRequest = Pick<TrialJob, "task" | "targetGlobs" | "conceal">;

/** What a task starts from, before an arm's targets are laid in. */
export interface StartState {
  files: Folder;
  /** All but those that `setup` made and git ignores. They are its one commit, unless `fromSetup` is set. */
  tracked: Folder;
  /** Its repository is the one that `setup` left, with changes that are not committed. */
  fromSetup?: boolean;
}

/** Tasks with equal keys have the same start state. */
export interface StartPlan extends StartRequest {
  key: Digest;
  withheld: string[];
  /** All of the environment that a setup's result or an image's files depend on. */
  environmentFacts: string[];
}

/** Building leaves the slot in any state. */
export interface Builder extends SandboxedSlot {
  cache: TreeCache;
  contents: Contents;
  /** Checks each cached file first. */
  verify: boolean;
  signal: AbortSignal;
}

/** Raise this when the same request would build another tree. */
const FORMAT = 2;

export async function planStart(
  { host, sandbox, contents }: Pick<Builder, "host" | "sandbox" | "contents">,
  { task, targetGlobs, conceal }: StartRequest,
): Promise<StartPlan> {
  const { setup, afterSetup, image, dockerfile } = task.environment;
  const withheld = await hiddenInCommit(host, contents, task);
  const described = await sandbox.describe(task.environment);
  const environmentFacts =
    setup || afterSetup || image || dockerfile ? [described, task.bindings.dependencies, setup ?? ""] : [];
  const files = task.workspace.map(({ path, digest, executable, ...rest }) => [
    path,
    digest,
    executable,
    "link" in rest,
  ]);
  const key = digestOfJson([FORMAT, task.commit, files, targetGlobs, conceal, withheld, environmentFacts]);
  return { task, targetGlobs, conceal, key, withheld, environmentFacts };
}

export async function startState(builder: Builder, plan: StartPlan): Promise<StartState> {
  const build = async (): Promise<Folder> => {
    const source = await sourceFiles(builder, plan);
    const { setup, afterSetup } = plan.task.environment;
    const prepared = setup ? await withSetup(builder, plan, source) : source;
    const ready = afterSetup
      ? await runSetup(builder, plan, afterSetup, { files: prepared, tracked: source })
      : prepared;
    const kept = ready === source ? source : await withoutIgnored(EMPTY, ready, { rules: ready, tracked: source });
    const tracked = await mapLeaves(kept, (leaf, path) => (/(^|\/)\.git(\/|$)/i.test(path) ? undefined : leaf));
    if (hasRepository(ready)) return edited(EMPTY, Object.entries({ files: ready, tracked, fromSetup: EMPTY }));
    const files = await withRepository(builder, ready, tracked);
    return edited(EMPTY, Object.entries({ files, tracked }));
  };
  const both = await builder.cache.get(plan.key, build, builder);
  const part = (name: string): Folder => asFolder(entryAt(both, name)) ?? EMPTY;
  return { files: part("files"), tracked: part("tracked"), fromSetup: both.entries.has("fromSetup") };
}

const hasRepository = (files: Folder): boolean => entryAt(files, ".git/HEAD") !== undefined;

/** The commit or the image's work folder, with the task's own files on top, and without the targets. */
export async function sourceFiles(builder: Builder, plan: StartPlan): Promise<Folder> {
  const { task, targetGlobs, conceal, withheld } = plan;
  const isTarget = pathMatcher(targetGlobs);
  const bases = targetGlobs.filter((glob) => !glob.startsWith("!")).map((glob) => picomatch.scan(glob).base);
  // A link on the way to the targets has to give way to a folder, and git should not see that as a change.
  const isTargetPlace = (path: string, isLink: boolean) =>
    isTarget(path) || (isLink && bases.some((base) => isUnder(path, base)));
  const secret = [...conceal, ...withheld];
  const wanted = (path: string, isLink: boolean) =>
    !isTargetPlace(path, isLink) && !secret.some((place) => isUnder(place, path));

  const base = task.commit
    ? await treeOfCommit(builder, task.commit, wanted)
    : await mapLeaves(await imageFiles(builder, plan), (leaf, path) => (isTarget(path) ? undefined : leaf));
  const own = task.workspace.filter((file) => !isTargetPlace(file.path, "link" in file));
  return edited(base, await builder.contents.pinned(own));
}

async function imageFiles({ sandbox, slot, contents }: Builder, { task: { environment } }: StartPlan): Promise<Folder> {
  if (!environment.image && !environment.dockerfile) return EMPTY;
  await slot.become(EMPTY);
  await slot.lend(async (folder) => sandbox.seed?.(environment, folder));
  return contents.adopt(slot, await edited(await slot.look(), [[".git", undefined]]));
}

async function withSetup(builder: Builder, plan: StartPlan, source: Folder): Promise<Folder> {
  const { cache } = builder;
  const { setup = "", setupInputs } = plan.task.environment;
  const isInput = setupInputs && pathMatcher(setupInputs);
  const input = isInput ? await mapLeaves(source, (leaf, path) => (isInput(path) ? leaf : undefined)) : source;
  const key = digestOfJson([FORMAT, await cache.listings.save(input), plan.environmentFacts]);
  const output = await cache.get(key, () => runSetup(builder, plan, setup, { files: input, tracked: input }), builder);
  if (!isInput) return output;
  const unseen = (await leavesOf(source)).filter(([path]) => !isInput(path));
  return edited(output, unseen);
}

/** The repository that the script saw is dropped, so that git cannot bring back what it deleted, or else readied. */
async function runSetup(builder: Builder, { task }: StartPlan, script: string, state: StartState): Promise<Folder> {
  const { host, contents, slot, signal } = builder;
  const { environment } = task;
  host.log.info({ task: task.id }, "Running setup");
  // What setup leaves is committed as it is, so it must not have been converted yet.
  if (hasRepository(state.files)) await slot.become(state.files);
  else await withRepository(builder, state.files, state.tracked, { convertLineEnds: false });
  const run = (command: string) => runScript(builder, command, { environment, network: true }, signal);
  // A setup that is shared saw only some of the files, so its repository is of no use.
  const isShared = environment.setupInputs !== undefined;
  const failure =
    (await run(script)) ?? (isShared ? undefined : await run(gitStateScript(environment.keepGitState ?? false)));
  if (failure) throw new Error(`The setup of task ${task.id} ${failure}`);
  const left = await slot.look();
  return contents.adopt(slot, !isShared && hasRepository(left) ? left : await edited(left, [[".git", undefined]]));
}
