import { z } from "zod";
import type { NewFile } from "../../corpus/write.ts";
import type { CheckSpec } from "../../domain/check.ts";
import { readYaml } from "../../store/yaml.ts";
import type { Importer, Mapped } from "./importer.ts";
import { folderReader, idSchema, leftOut, present, type SourceFolder, scriptsOf, type TaskSource } from "./source.ts";

const taskSchema = z
  .looseObject({
    id: idSchema,
    title: z.string(),
    verifier: z.enum(["script", "pytest", "regex"]),
    expected_match: z.string().optional(),
    slice: z.enum(["train", "eval"]).optional(),
    gold_ref: z.string().optional(),
    budget: z.object({ tokens: z.int().positive(), wallMs: z.number().positive() }).partial().optional(),
    domain: z.string().optional(),
    difficulty: z.string().optional(),
    memory_ability: z.string().optional(),
    task_family: z.string().optional(),
    stash: z.string().optional(),
  })
  .refine((task) => task.verifier !== "regex" || task.expected_match, {
    path: ["expected_match"],
    error: "is missing",
  });

export const akm: Importer = {
  names: ["task.yaml"],
  ownsFolder: true,
  answers: ["tests", "verify.sh"],
  recognises: (file, text) => /\.ya?ml$/.test(file) && /^["']?(verifier|stash)["']? *:/m.test(text),
  read: folderReader(map),
};

async function map({ file, folder }: TaskSource): Promise<Mapped> {
  const source = await readYaml(file, taskSchema);
  const { tokens, wallMs } = source.budget ?? {};
  const skill = /^skill:(.+)/.exec(source.gold_ref ?? "")?.[1];
  // The format has no prompt: a task's README holds its details.
  const readme = folder.has("workspace/README.md") ? "\n\nREADME.md has the details. Read it first." : "";
  const { check, files } = verifierOf(source, folder);
  return {
    id: source.id,
    task: {
      prompt: source.title + readme,
      split: source.slice && (source.slice === "train" ? "train" : "holdout"),
      tags: present(source.domain, source.difficulty, source.memory_ability, source.task_family),
      skill,
      caps: { tokens, seconds: wallMs && wallMs / 1000 },
      checks: [check],
    },
    files: [...folder.copyIfThere("workspace", "workspace"), ...files],
    lost: present(
      source.stash && "The stash is left out: copy its skills into your repository, as targets.",
      tokens && "`budget` became `caps`. An agent with a long system prompt needs more tokens.",
      source.verifier === "pytest" && "The sandbox needs pytest and what the tests import.",
      ...leftOut(taskSchema, source),
    ),
  };
}

function verifierOf(source: z.infer<typeof taskSchema>, folder: SourceFolder): { check: CheckSpec; files: NewFile[] } {
  if (source.verifier === "regex") return { check: { matches: source.expected_match }, files: [] };
  // Some verifiers look for the workspace beside their own folder.
  const workspace = { path: "hidden/.verifier/workspace", link: ".." };
  if (source.verifier === "script") {
    const script = scriptsOf(folder.copy("verify.sh", "hidden/.verifier/verify.sh"));
    return { check: { run: "bash .verifier/verify.sh" }, files: script };
  }
  const tests = folder.copyIfThere("tests", "hidden/.verifier/tests");
  const run = `python3 -m pytest -q --tb=line --junitxml="$EVOLVE_JUNIT"${tests.length > 0 ? " .verifier/tests" : ""}`;
  return { check: { run, junit: "/tmp/junit.xml" }, files: [...tests, workspace] };
}
