import { basename, dirname, join } from "node:path";
import { z } from "zod";
import type { CheckSpec } from "../../domain/check.ts";
import { TEST_FILES } from "../../domain/targets.ts";
import { readJson } from "../../store/documents.ts";
import { readProse } from "./front-matter.ts";
import {
  copyIfThere,
  copyOf,
  exists,
  type Importer,
  leftOut,
  type Mapped,
  pathIn,
  scriptsOf,
  tagsOf,
} from "./importer.ts";
import { fromForeignRegex } from "./regex.ts";

const texts = z.array(z.string()).default([]);

const expectedSchema = z.looseObject({
  verification_commands: z.array(
    z.object({
      cmd: z.string(),
      exit_code: z.int().default(0),
      timeout_sec: z.number().default(60),
      stdout_contains: texts,
      stdout_not_contains: texts,
    }),
  ),
  forbidden_patterns: z
    .array(
      z.object({
        pattern: z.string(),
        description: z.string().optional(),
        severity: z.string().optional(),
        files: texts,
      }),
    )
    .default([]),
  required_files: texts,
  forbidden_files: texts,
  max_deps_added: z.int().default(0),
});

const metadataSchema = z.looseObject({
  id: z.string().optional(),
  category: z.string().optional(),
  difficulty: z.string().optional(),
  timeout_seconds: z.number().positive().optional(),
  intent: z.string().optional(),
});

export const devlyn: Importer = {
  names: ["expected.json"],
  ownsFolder: true,
  answers: ["verifiers", "task.txt", "spec.md", "setup.sh", "NOTES.md"],
  recognises: (file, text) => file.endsWith(".json") && text.includes('"verification_commands"'),
  read: async (file) => [{ where: file, map: () => map(file) }],
};

async function map(file: string): Promise<Mapped> {
  const folder = dirname(file);
  const has = (name: string): boolean => exists(join(folder, name));
  const expected = await readJson(file, expectedSchema);
  const metadata = has("metadata.json") ? await readJson(join(folder, "metadata.json"), metadataSchema) : {};
  const base = ["..", "../..", "../../fixtures"]
    .map((up) => join(folder, up))
    .find((up) => exists(join(up, "test-repo")));
  const setup = [
    has("setup.sh") && "mv .setup.sh /tmp/setup.sh && bash /tmp/setup.sh",
    // Its agents install packages themselves, and ours have no network.
    base && exists(join(base, "test-repo/package-lock.json")) && "npm ci --no-audit --no-fund",
  ].filter(Boolean);
  return {
    id: metadata.id ?? basename(folder),
    task: {
      prompt: await readProse(pathIn(folder, has("spec.md") && !has("task.txt") ? "spec.md" : "task.txt")),
      notes: metadata.intent,
      tags: tagsOf(metadata.category, metadata.difficulty, /\/(retired)\/[^/]+$/.exec(folder)?.[1]),
      caps: { seconds: metadata.timeout_seconds },
      environment: { setup: setup.join(" && ") || undefined, env: { BENCH_WORKDIR: "/workspace" } },
      checks: [...expected.verification_commands.map(commandOf), ...rulesOf(expected)],
    },
    files: [
      ...(base ? copyOf(base, "test-repo", "workspace") : []),
      ...scriptsOf(copyIfThere(folder, "setup.sh", "workspace/.setup.sh")),
      ...copyIfThere(folder, "verifiers", "hidden/.fixture/verifiers"),
    ],
    lost: [
      ...(base ? [] : ["No test-repo/ lies beside the fixture, so the workspace starts empty."]),
      ...(has("spec.md") && has("task.txt")
        ? ["The prompt is task.txt. spec.md and the judged rubric are left out."]
        : []),
      ...leftOut(expectedSchema, expected),
      ...leftOut(metadataSchema, metadata),
    ],
  };
}

type Expected = z.infer<typeof expectedSchema>;

function commandOf(command: Expected["verification_commands"][number]): CheckSpec {
  const fixture = command.cmd.includes("BENCH_FIXTURE_DIR") ? "export BENCH_FIXTURE_DIR=/workspace/.fixture; " : "";
  return {
    run: fixture + command.cmd,
    exitCode: command.exit_code,
    timeout: command.timeout_sec,
    contains: orNothing(command.stdout_contains),
    notContains: orNothing(command.stdout_not_contains),
    // The tasks ask the agent to bring the visible tests up to date.
    ...(/\btests?\b/.test(command.cmd) && { trust: TEST_FILES }),
  };
}

function rulesOf(expected: Expected): CheckSpec[] {
  const patterns = expected.forbidden_patterns.map(
    ({ pattern, description, severity, files }): CheckSpec => ({
      name: description || undefined,
      in: "diff",
      file: orNothing(files),
      // A check sees added lines without their "+".
      notMatches: fromForeignRegex(pattern).replace(/^(\(\?\w+\))?\^\\\+/, "$1^"),
      ...(severity === "disqualifier" ? { disqualifying: true } : { weight: 0 }),
    }),
  );
  return [
    ...patterns,
    ...expected.required_files.map((file) => ({ file, disqualifying: true })),
    ...(expected.forbidden_files.length > 0 ? [{ unchanged: expected.forbidden_files, disqualifying: true }] : []),
    { maxAddedDependencies: expected.max_deps_added, disqualifying: true },
  ];
}

const orNothing = (list: string[]): string[] | undefined => (list.some(Boolean) ? list.filter(Boolean) : undefined);
