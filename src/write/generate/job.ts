import { z } from "zod";
import type { WriterJob } from "../writer.ts";

/** Lower-case words with hyphens between them, whatever the writer put there. */
const nameSchema = z
  .string()
  .transform((text) => (text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).join("-").slice(0, 60))
  .pipe(z.string().min(1, "needs a letter or a digit"));

const instructionSchema = z.object({
  id: nameSchema,
  says: z.string(),
  reveals: z.array(z.coerce.string()).default([]),
});
export type SkillInstruction = z.infer<typeof instructionSchema>;

const textsSchema = z.record(z.string(), z.string()).default({});
const partsSchema = z.object({
  files: textsSchema,
  hidden: textsSchema,
  checks: z.array(z.looseObject({ instruction: nameSchema.optional() })).default([]),
});

/** Scenarios and variants are read one at a time, so that a malformed one costs no other. */
export const scenarioSchema = partsSchema.extend({ name: nameSchema, variants: z.array(z.unknown()).min(1) });
export const variantSchema = partsSchema.extend({
  prompt: z.string().regex(/\S/, "is empty"),
  solution: z.object({ files: textsSchema, run: z.string().optional(), answer: z.string().optional() }),
});

const outputSchema = z.object({
  instructions: z.array(instructionSchema).min(1),
  scenarios: z.array(z.unknown()).min(1).describe("As in the example."),
  mustLoad: z.array(z.string()).default([]),
  mustNotLoad: z.array(z.string()).default([]),
});
export type WrittenTasks = z.infer<typeof outputSchema>;

interface TasksWanted {
  skill: string;
  /** The skill's texts, by their paths in its folder. */
  texts: Record<string, string>;
  /** The descriptions of the skills that are installed with it, by name. */
  neighbours: Record<string, string>;
  /** The prompts of its train tasks. */
  earlier: string[];
  /** The globs of the files that every trial replaces with the team's own. */
  targetGlobs: string[];
  count: number;
  hasJudge: boolean;
}

const CHARACTERS_PER_TASK = 3000;

export function tasksJob(wanted: TasksWanted): WriterJob<WrittenTasks> {
  const { skill, texts, neighbours, earlier } = wanted;
  const others = Object.entries(neighbours).map(([name, description]) => `${name}: ${description}`);
  return {
    name: `tasks-${skill}`,
    prompt: promptOf(wanted),
    files: {
      ...Object.fromEntries(Object.entries(texts).map(([path, text]) => [`skill/${path}`, text])),
      ...(others.length > 0 && { "other-skills.txt": others.join("\n") }),
      ...(earlier.length > 0 && { "earlier-prompts.txt": earlier.join("\n\n---\n\n") }),
    },
    schema: outputSchema,
    length: wanted.count * CHARACTERS_PER_TASK,
  };
}

function promptOf({ skill, neighbours, earlier, targetGlobs, count, hasJudge }: TasksWanted): string {
  const loading = Math.ceil(count / 4);
  const hasNeighbours = Object.keys(neighbours).length > 0;
  return `You are writing test tasks for the agent skill "${skill}", whose files are under skill/. Each task will be given to a strong coding agent, with and without the skill, and scored by your checks. A good task is one that such an agent completes either way, but does the skill's way only if it has read the skill.

1. List the skill's \`instructions\`: what it tells an agent to do that shows in the result. Prefer its own conventions, values and facts to what a capable agent does anyway. Under \`reveals\`, give the words or values that would give the instruction away if a prompt held them.

2. Write ${count} tasks, as \`scenarios\` of two or three \`variants\` each. Scenarios differ in the kind of work and in their subject, and together cover every instruction. Variants differ in their facts and their wording.${earlier.length > 0 ? " Repeat no scenario of earlier-prompts.txt." : ""}
- The prompt is what a real user would type. It gives occasion for several instructions and states none of them. It does not name the skill, and neither it nor the starting files show the convention.
- The agent works alone, offline, in a folder that holds only the task's \`files\`. It cannot ask back, so give every fact that the work needs. Name each file that a check reads.
- Paths that match ${JSON.stringify(targetGlobs)} are kept for the agent's own skills and instruction files. Work on files like those must be set in a subfolder.
- Give each task one or more checks without \`instruction\`, which tell that the job was done at all. They must fail on the untouched folder, and pass on any honest attempt, even one made without the skill. If one fails, the task scores 0.
- Give it one check with \`instruction\` for each instruction that it gives occasion for. The score is the share of these that pass. Each must pass on every reasonable way of following the skill, and demand nothing that neither the skill nor the prompt says. Check the result, never that the skill was read.
- Give a \`solution\` that passes every check: \`files\` to write, a shell command to \`run\` after that, and the final \`answer\` if a check reads it. Keep files and solutions short.
- The \`files\`, \`hidden\` and \`checks\` of a scenario hold for all its variants, and a variant may add its own.

3. Write ${loading} prompts under \`mustLoad\`, on which an agent should open this skill, and ${loading} under \`mustNotLoad\`: near misses that share its vocabulary and call for something else${hasNeighbours ? ", such as a skill in other-skills.txt" : ""}. Each is a short request of its own that needs no file, and none names the skill.

A check is one of these:
- \`file\` (a path or glob) with any of \`contains\`, \`notContains\`, \`matches\`, \`notMatches\`. Each takes a text or a list, and all must hold. \`min\` and \`max\` bound how often each \`contains\` or \`matches\` occurs. Without \`file\`, it reads the agent's last message. Patterns are JavaScript regular expressions, in which ^ and $ match at each line, and may start with (?i) or (?s). Put them in single quotes.
- \`run\`: a shell command that must exit 0. It runs offline on the result, with the \`hidden\` files laid over it. Use only programs that you know to be installed.
- \`changed\`, \`unchanged\` or \`onlyChanged\`, with globs.
- \`step: { run: PATTERN }\` with \`before: edit\` or \`after: edit\`: the agent ran such a command before its first edit, or after its last.${hasJudge ? "\n- `rubric`: a statement for a model to rule on. It is the last resort." : ""}

Every task is run before it is kept. It is dropped if its prompt gives an instruction away, if the untouched folder scores, if your solution does not score in full, or if it nearly repeats another.

${EXAMPLE}`;
}

const EXAMPLE = `An example of the form, for another skill:

instructions:
  - id: ticket-suffix
    says: A changelog entry ends with its ticket in square brackets.
    reveals: [square brackets]
scenarios:
  - name: bug-fix-entry
    files:
      CHANGELOG.md: |
        # Changelog
    checks:
      - changed: CHANGELOG.md
    variants:
      - prompt: |
          I just fixed the crash on empty carts (SHOP-41). Can you note it in CHANGELOG.md?
        checks:
          - instruction: ticket-suffix
            file: CHANGELOG.md
            matches: '\\[SHOP-41\\]\\.?$'
        solution:
          files:
            CHANGELOG.md: |
              # Changelog
              - Fix a crash on empty carts [SHOP-41]
mustLoad:
  - "We ship tomorrow. Draft the entry for the new CSV export, ticket SHOP-77."
mustNotLoad:
  - "Which git command shows the log of changes to one file?"`;
