import { existsSync } from "node:fs";
import { chmod } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join, relative } from "node:path";
import { isInside } from "../domain/paths.ts";
import type { Project } from "../domain/project.ts";
import { writeDurably } from "./durable.ts";

export const CONFIG_NAME = "evolve.yaml";
export const RULES_NAME = "evolve.rules.yaml";
export const DATA_FOLDERS = ["corpora", "overlays", "evidence", "generations"];

/** Where a home keeps each thing. */
export function layoutOf(home: string) {
  const evidence = join(home, "evidence");
  return {
    evidence,
    generations: join(home, "generations"),
    lineage: join(home, "generations", "index.html"),
    learnings: join(evidence, "learnings.jsonl"),
    foundLessons: join(evidence, "lessons.json"),
    /** In a folder that is committed, and that no start state holds. */
    keptLessons: join(home, "corpora", "lessons.yaml"),
    trials: join(evidence, "trials"),
    taskUse: join(evidence, "task-use.json"),
    parsedCorpus: join(evidence, "corpus-cache.json"),
    blobs: join(evidence, "artifacts"),
    spend: join(evidence, "spend"),
    runs: join(evidence, "runs"),
    progress: join(evidence, "progress.json"),
    applies: join(evidence, "applies"),
    rechecks: join(evidence, "rechecks"),
    queue: join(evidence, "queue"),
    benches: join(evidence, "benches"),
  };
}

/** The files and folders of this machine that hold a project's tasks, answers and results. A module may hold answers. */
export const ownPaths = ({ home, configFile, config, evals = [] }: Project): string[] => [
  configFile,
  config.corpus,
  ...config.modules,
  ...[CONFIG_NAME, RULES_NAME, ...DATA_FOLDERS].map((name) => join(home, name)),
  ...evals,
];

/** The repository's paths that hold tasks, answers or results, and so never enter a start state. */
export function concealedPaths(project: Project): string[] {
  const { config } = project;
  const inRepo = ownPaths(project)
    .filter((path) => isInside(config.repo, path))
    .map((path) => relative(config.repo, path));
  return [...new Set([".evolve", ...inRepo.filter(Boolean)])];
}

/** A file that ships with evolve, whether it runs from source or from a build. */
export const packagedFile = (path: string): string =>
  join(dirname(createRequire(import.meta.url).resolve("skill-evolve/package.json")), path);

/** Evidence holds transcripts and held-out results: it is owner-only, and git ignores it whatever the repository says. */
export async function protectEvidence(home: string): Promise<void> {
  const { evidence } = layoutOf(home);
  const rules = join(evidence, ".gitignore");
  if (!existsSync(rules)) await writeDurably(rules, "*\n");
  await chmod(evidence, 0o700);
}
