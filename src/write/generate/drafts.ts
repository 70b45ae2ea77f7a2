import { escapePath } from "tinyglobby";
import { z } from "zod";
import { needsAgent } from "../../commands/corpus/check.ts";
import { type TaskFile, type TaskFileInput, taskFileSchema } from "../../corpus/task-file.ts";
import type { NewFile } from "../../corpus/write.ts";
import { reads } from "../../domain/check.ts";
import { UserError } from "../../domain/errors.ts";
import { parseInput } from "../../domain/parse.ts";
import { innerPathSchema } from "../../domain/paths.ts";
import { type SkillInstruction, scenarioSchema, variantSchema, type WrittenTasks } from "./job.ts";

/** A task as the writer gave it, before it has an id and a split. */
export interface WrittenDraft {
  kind: "work" | "must-load" | "must-not-load";
  /** Its variants share a split. A prompt that only tests loading is a scenario of its own. */
  scenario: string;
  /** Where it is in the writer's output. */
  place: string;
  task: TaskFileInput & Pick<TaskFile, "prompt">;
  checks: NonNullable<TaskFile["checks"]>;
  files: (NewFile & { content: string })[];
  /** Those that it has a check for. */
  instructions: SkillInstruction[];
}

export const DROP_REASONS = {
  malformed: "malformed",
  "gives-away": "the prompt gives an instruction away",
  "uses-target": "a file of its own has the path of a target",
  "passes-untouched": "its checks pass on no work",
  "fails-on-solution": "its checks fail on the writer's own solution",
  flaky: "a check is flaky",
  "cannot-start": "it cannot be run",
  "near-duplicate": "it nearly repeats another task",
};

export interface DroppedDraft {
  place: string;
  reason: keyof typeof DROP_REASONS;
  /** It may quote a variant of a held-out task, so it is stored and never printed. */
  detail: string;
}

interface DraftTerms {
  skill: string;
  hasJudge: boolean;
}

/** The tasks of a writer's output, and those of its parts that make no task. */
export function draftsOf(
  written: WrittenTasks,
  terms: DraftTerms,
): { drafts: WrittenDraft[]; dropped: DroppedDraft[] } {
  const dropped: DroppedDraft[] = [];
  const unlessMalformed = (place: string, read: () => WrittenDraft[]): WrittenDraft[] => {
    try {
      return read();
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      dropped.push({ place, reason: "malformed", detail: error.message });
      return [];
    }
  };
  const work = written.scenarios.flatMap((value, at) =>
    unlessMalformed(`scenario ${at + 1}`, () => {
      const scenario = parseInput(scenarioSchema, value, "scenario");
      return scenario.variants.flatMap((variant, number) => {
        const place = `scenario ${at + 1}, variant ${number + 1}`;
        return unlessMalformed(place, () => [{ place, ...workDraft(scenario, variant, written.instructions, terms) }]);
      });
    }),
  );
  const loading = (kind: WrittenDraft["kind"], prompts: string[]) =>
    prompts.flatMap((prompt, at) => {
      const place = `${kind} ${at + 1}`;
      return unlessMalformed(place, () => [{ place, ...loadingDraft(kind, prompt, terms.skill) }]);
    });
  const loads = [...loading("must-load", written.mustLoad), ...loading("must-not-load", written.mustNotLoad)];
  return { drafts: [...work, ...loads], dropped };
}

function workDraft(
  scenario: z.infer<typeof scenarioSchema>,
  value: unknown,
  known: SkillInstruction[],
  { skill, hasJudge }: DraftTerms,
): Omit<WrittenDraft, "place"> {
  const variant = parseInput(variantSchema, value, "variant");
  const given = [...scenario.checks, ...variant.checks];
  const ids = [...new Set(given.flatMap(({ instruction }) => instruction ?? []))];
  const instructions = ids.map(
    (id) => known.find((each) => each.id === id) ?? refuse(`${id} is not a listed instruction.`),
  );
  if (instructions.length === 0) refuse("It checks no instruction.");
  // Otherwise a task would score the skill's presence, and not what the agent did with it.
  if (given.some((check) => "skill" in check)) refuse("It checks that a skill loads.");
  if (!hasJudge && given.some((check) => "rubric" in check)) refuse("It has a rubric, and the project has no judge.");

  const { files: solved, ...solution } = variant.solution;
  // What the solution writes is the work, even if it is a test or a runner's config.
  const trust = Object.keys(solved).map((path) => escapePath(withoutDot(path)));
  const firstCommand = given.find((check) => "run" in check);
  const trusting = given.map((check) => (check === firstCommand && trust.length > 0 ? { trust, ...check } : check));
  const task = {
    prompt: variant.prompt,
    notes: instructions.map(({ id, says }) => `${id}: ${says.trim()}\n`).join(""),
    skill,
    tags: [skill],
    // That the job was done earns nothing, so the score is the share of the instructions that were followed.
    checks: trusting.map(({ instruction, weight: _weight, disqualifying: _disqualifying, rule: _rule, ...check }) =>
      instruction ? { ...check, name: instruction } : { name: "job done", ...check, disqualifying: true },
    ),
    ...(Object.keys(solution).length > 0 && { solution }),
  };
  const files = [
    ...filesIn("workspace", { ...scenario.files, ...variant.files }),
    ...filesIn("hidden", { ...scenario.hidden, ...variant.hidden }),
    ...filesIn("solution", solved),
  ];
  if (!solution.run && !solution.answer && Object.keys(solved).length === 0) refuse("Its solution is empty.");
  const checks = checksOf(task);
  if (!solution.answer && checks.some((check) => !("rubric" in check) && reads(check, "answer")))
    refuse("A check reads the answer, and its solution has none.");
  if (checks.every((check) => needsAgent(check, solution.answer)))
    refuse("None of its checks can be run on a solution.");
  return { kind: "work", scenario: scenario.name, task, checks, files, instructions };
}

function loadingDraft(kind: WrittenDraft["kind"], prompt: string, skill: string): Omit<WrittenDraft, "place"> {
  const loads = kind === "must-load";
  const task = { prompt, ...(loads && { skill }), tags: [skill, kind], checks: [{ skill, ...(!loads && { loads }) }] };
  return { kind, scenario: kind, task, checks: checksOf(task), files: [], instructions: [] };
}

const checksOf = (task: TaskFileInput) => parseInput(taskFileSchema, task, "task").checks ?? [];

function filesIn(folder: string, texts: Record<string, string>): WrittenDraft["files"] {
  const paths = parseInput(z.array(innerPathSchema), Object.keys(texts).map(withoutDot), folder);
  const clash = paths.find((path) => paths.some((other) => other.startsWith(`${path}/`)));
  if (clash) refuse(`${clash} is both a file and a folder.`);
  return Object.entries(texts).map(([path, content]) => ({
    path: `${folder}/${withoutDot(path)}`,
    content,
    executable: content.startsWith("#!"),
  }));
}

const withoutDot = (path: string): string => path.replace(/^\.\//, "");

function refuse(message: string): never {
  throw new UserError({ code: "invalid-input", message, hint: "" });
}
