import { basename, join } from "node:path";
import { z } from "zod";
import type { CheckSpec } from "../../domain/check.ts";
import { TEST_FILES } from "../../domain/targets.ts";
import { readJson } from "../../store/documents.ts";
import { fromForeignRegex, unlessEmpty } from "./checks.ts";
import type { Importer, Mapped } from "./importer.ts";
import { folderReader, leftOut, present, scriptsOf, type TaskSource } from "./source.ts";

const texts = z.array(z.string()).default([]);
const text = z.string().optional();
const patternSchema = z.object({ pattern: z.string(), description: text, severity: text, files: texts });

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
  forbidden_patterns: z.array(patternSchema).default([]),
  required_files: texts,
  forbidden_files: texts,
  max_deps_added: z.int().default(0),
});

const metadataSchema = z.looseObject({
  id: text,
  category: text,
  difficulty: text,
  timeout_seconds: z.number().positive().optional(),
  intent: text,
});

export const devlyn: Importer = {
  names: ["expected.json"],
  ownsFolder: true,
  answers: ["verifiers", "task.txt", "spec.md", "setup.sh", "NOTES.md"],
  recognises: (file, text) => file.endsWith(".json") && text.includes('"verification_commands"'),
  read: folderReader(map),
};

async function map({ file, folder }: TaskSource): Promise<Mapped> {
  const { has, root } = folder;
  const expected = await readJson(file, expectedSchema);
  const metadata = has("metadata.json") ? await readJson(join(root, "metadata.json"), metadataSchema) : {};
  const base = folder.near(["..", "../..", "../../fixtures"], "test-repo");
  const setup = [
    has("setup.sh") && "mv .setup.sh /tmp/setup.sh && bash /tmp/setup.sh",
    // Its agents install packages themselves, and ours have no network.
    base?.has("test-repo/package-lock.json") && "npm ci --no-audit --no-fund",
  ].filter(Boolean);
  return {
    id: metadata.id ?? basename(root),
    task: {
      prompt: await folder.readProse(has("spec.md") && !has("task.txt") ? "spec.md" : "task.txt"),
      notes: metadata.intent,
      tags: present(metadata.category, metadata.difficulty, /\/(retired)\/[^/]+$/.exec(root)?.[1]),
      caps: { seconds: metadata.timeout_seconds },
      environment: { setup: setup.join(" && ") || undefined, env: { BENCH_WORKDIR: "/workspace" } },
      checks: [...expected.verification_commands.map(commandOf), ...rulesOf(expected)],
    },
    files: [
      ...(base?.copy("test-repo", "workspace") ?? []),
      ...scriptsOf(folder.copyIfThere("setup.sh", "workspace/.setup.sh")),
      ...folder.copyIfThere("verifiers", "hidden/.fixture/verifiers"),
    ],
    lost: present(
      !base && "No test-repo/ lies beside the fixture, so the workspace starts empty.",
      has("spec.md") && has("task.txt") && "The prompt is task.txt. spec.md and the judged rubric are left out.",
      ...leftOut(expectedSchema, expected),
      ...leftOut(metadataSchema, metadata),
    ),
  };
}

type Expected = z.infer<typeof expectedSchema>;

function commandOf(command: Expected["verification_commands"][number]): CheckSpec {
  const fixture = command.cmd.includes("BENCH_FIXTURE_DIR") ? "export BENCH_FIXTURE_DIR=/workspace/.fixture; " : "";
  return {
    run: fixture + command.cmd,
    exitCode: command.exit_code,
    timeout: command.timeout_sec,
    contains: unlessEmpty(command.stdout_contains.filter(Boolean)),
    notContains: unlessEmpty(command.stdout_not_contains.filter(Boolean)),
    // The tasks ask the agent to bring the visible tests up to date.
    ...(/\btests?\b/.test(command.cmd) && { trust: TEST_FILES }),
  };
}

function rulesOf(expected: Expected): CheckSpec[] {
  const patterns = expected.forbidden_patterns.map(
    ({ pattern, description, severity, files }): CheckSpec => ({
      name: description || undefined,
      in: "diff",
      file: unlessEmpty(files.filter(Boolean)),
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
