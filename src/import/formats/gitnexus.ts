import { join, relative, resolve } from "node:path";
import { z } from "zod";
import type { NewFile } from "../../corpus/write.ts";
import type { CheckSpec } from "../../domain/check.ts";
import type { Environment } from "../../domain/environment.ts";
import { innerPathSchema, isInside } from "../../domain/paths.ts";
import { shellWord } from "../../domain/words.ts";
import { readJson } from "../../store/documents.ts";
import { exists, type Importer, type Mapped } from "./importer.ts";
import { idSchema, leftOut, listReader, present, SourceFolder, type TaskSource } from "./source.ts";

const links = z.array(z.object({ source: innerPathSchema, target: innerPathSchema })).default([]);

const taskSchema = z.looseObject({
  id: idSchema,
  class: z.string().optional(),
  repo: z.string(),
  ref: z.string().default("HEAD"),
  prompt: z.string(),
  setup: z.string().nullish(),
  verify: z.string().nullish(),
  oracle: z.object({ command: z.string(), files: links }),
  expensive: z.boolean().optional(),
  sandbox_dependencies: links,
  sandbox_copy: z.array(innerPathSchema).default([]),
});
type GitnexusTask = z.infer<typeof taskSchema>;

const labelsSchema = z.object({
  findings: z.array(z.object({ path: z.string(), line_start: z.int(), line_end: z.int().optional() })),
});

const REVIEW_FORM = 'End with your findings as a JSON list of {"file", "line", "message"}, which may be empty.';

export const gitnexus: Importer = {
  names: ["tasks*.{yaml,yml}"],
  answers: ["oracles"],
  recognises: (file, text) => /\.ya?ml$/.test(file) && /\btasks["']? *:/.test(text) && /\boracle["']? *:/.test(text),
  read: listReader(taskSchema, map),
};

async function map(source: GitnexusTask, { folder, host, repo: ownRepo }: TaskSource): Promise<Mapped> {
  const expanded = source.repo.replace(/^~(?=\/|$)/, () => host.env.HOME ?? "~");
  const repo = resolve(folder.root, expanded);
  const oracles = folder.near(["oracles"], ".") ?? folder;
  const labels = source.oracle.files.find(({ target }) => target === "review-labels.json");
  const { checks, files } = labels ? await reviewOf(oracles.path(labels.source)) : oracleOf(source, oracles);
  // The benchmark is often committed to the repository that it tests.
  const answers =
    oracles === folder ? source.oracle.files.map((file) => join(folder.root, file.source)) : [oracles.root];
  const harness = answers.filter((path) => isInside(repo, path) && path !== repo).map((path) => relative(repo, path));
  return {
    id: source.id,
    task: {
      prompt: source.prompt.trim() + (labels ? `\n\n${REVIEW_FORM}` : ""),
      repo: repo === ownRepo ? undefined : repo,
      ref: source.ref,
      tags: present(source.class),
      expensive: source.expensive,
      environment: {
        ...setupOf(source, [...harness, "eval/workflow_bench"]),
        mounts: source.sandbox_dependencies.map(({ source, target }) => ({ from: join(repo, source), to: target })),
      },
      checks,
    },
    files: [...files, ...source.sandbox_copy.flatMap((path) => new SourceFolder(repo).copy(path, `workspace/${path}`))],
    lost: present(
      "No GitNexus index is built for the workspace.",
      !exists(repo) && `The repository ${repo} does not exist yet.`,
      labels && "Reviews are scored by F1 on file and line. Severities and categories are left out.",
      ...leftOut(taskSchema, source),
    ),
  };
}

/** What `setup` changes is the diff that a prompt asks about. The harness is in neither that diff nor the commit under it. */
function setupOf({ setup, sandbox_copy: copies }: GitnexusTask, harness: string[]): Environment {
  const removal = `rm -rf -- ${harness.map(shellWord).join(" ")}`;
  if (!setup) return { setup: removal };
  const paths = [...harness, ...copies].map(shellWord).join(" ");
  const steps = [
    `git rm -rq --cached --ignore-unmatch -- ${paths}`,
    "git commit -q --amend --allow-empty --no-edit",
    `printf '/%s\\n' ${paths} >> .git/info/exclude`,
    `(\n${setup}\n)`,
    removal,
  ];
  return { setup: steps.join(" &&\n"), keepGitState: true };
}

function oracleOf({ verify, oracle }: GitnexusTask, oracles: SourceFolder): { checks: CheckSpec[]; files: NewFile[] } {
  // Oracles import the code as ../<folder>, so they lie one step down.
  const run = `export GITNEXUS_BENCH_ORACLE_ROOT=/workspace/.oracle; ${oracle.command}`;
  return {
    checks: [
      ...(verify ? [{ name: "verify", run: verify, own: true, disqualifying: true }] : []),
      { name: "oracle", run },
    ],
    files: oracle.files.flatMap(({ source, target }) => oracles.copy(source, `hidden/.oracle/${target}`)),
  };
}

async function reviewOf(file: string): Promise<{ checks: CheckSpec[]; files: NewFile[] }> {
  const { findings } = await readJson(file, labelsSchema);
  const labels = findings.map((label) => ({ file: label.path, line: label.line_start, endLine: label.line_end }));
  return { checks: [{ findings: labels }], files: [] };
}
