import { z } from "zod";
import { type CheckSpec, checkSchema } from "./check.ts";
import { listOf } from "./check-kinds.ts";
import type { ScoredTrial } from "./trial.ts";
import { clip } from "./words.ts";

/** An entry of `checks:` in evolve.yaml: a check, and the tags of the tasks that it holds for. */
export const houseRuleSchema = z
  .looseObject({
    tags: z
      .union([z.string(), z.array(z.string()).min(1)], "expected a list of tags")
      .optional()
      .describe("It holds for tasks with one of these tags. Default: every task."),
    except: z
      .union([z.string(), z.array(z.string())], "expected a list of task ids")
      .optional()
      .describe("The ids of tasks that it does not hold for."),
  })
  .transform(({ tags, except, ...written }, context) => {
    const parsed = checkSchema.safeParse({ rule: true, ...written });
    for (const issue of parsed.error?.issues ?? []) context.addIssue({ ...issue });
    return { tags: listOf(tags), except: listOf(except), check: parsed.data ?? z.NEVER };
  });
export type HouseRule = z.infer<typeof houseRuleSchema>;

export const rulesFor = (rules: readonly HouseRule[], id: string, taskTags: readonly string[]): CheckSpec[] =>
  rules
    .filter(({ tags }) => tags.length === 0 || tags.some((tag) => taskTags.includes(tag)))
    .filter(({ except }) => !except.includes(id))
    .map(({ check }) => check);

export interface RuleTally {
  name: string;
  /** The trials whose work gave occasion for the rule. */
  applied: number;
  kept: number;
}

type Scored = Pick<ScoredTrial["outcome"], "score" | "checks">;

/** How each house rule fared in these trials, in the order in which the rules first appear. */
export function tallyRules(trials: readonly { outcome: Scored }[]): RuleTally[] {
  const tallies = new Map<string, RuleTally>();
  for (const { name, rule } of trials.flatMap(({ outcome }) => outcome.checks)) {
    if (!rule) continue;
    const tally = tallies.get(name) ?? { name, applied: 0, kept: 0 };
    if (rule !== "no-occasion") tally.applied++;
    if (rule === "kept") tally.kept++;
    tallies.set(name, tally);
  }
  return [...tallies.values()];
}

/** Whether the task itself was solved in full, whatever became of the house rules. */
export function passedOwnChecks({ score, checks }: Scored): boolean {
  if (!checks.some(({ rule }) => rule === "broken")) return score === 1;
  const own = checks.filter(({ rule, advisory }) => !rule && !advisory);
  return own.length > 0 && own.every((check) => check.score === 1);
}

/** A rule without a name goes by what it says, so that two of one kind are counted apart. */
export function ruleName(check: CheckSpec): string {
  const { name, weight, disqualifying, rule, when, whenAdds, ...terms } = check;
  const shown = Object.entries(terms).filter(([key]) => key !== "digest");
  const said = "run" in terms ? terms.run : shown.map(describeTerm).join("; ");
  return name ?? clip(said.replace(/\s+/g, " "), 100);
}

const describeTerm = ([key, value]: [string, unknown]): string =>
  `${key}: ${[value]
    .flat()
    .map((item) => (typeof item === "object" ? JSON.stringify(item) : item))
    .join(", ")}`;
