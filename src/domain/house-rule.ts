import { z } from "zod";
import { type CheckSpec, checkSchema } from "./check.ts";
import { listOf } from "./check-kinds.ts";

/** An entry of `checks:` in evolve.yaml: a check, and the tags of the tasks that it holds for. */
export const houseRuleSchema = z
  .looseObject({
    tags: z
      .union([z.string(), z.array(z.string()).min(1)], "expected a list of tags")
      .optional()
      .describe("It holds for tasks with one of these tags. Default: every task."),
  })
  .transform(({ tags, ...written }, context) => {
    const parsed = checkSchema.safeParse({ rule: true, ...written });
    for (const issue of parsed.error?.issues ?? []) context.addIssue({ ...issue });
    return { tags: listOf(tags), check: parsed.data ?? z.NEVER };
  });
export type HouseRule = z.infer<typeof houseRuleSchema>;

export const rulesFor = (rules: readonly HouseRule[], taskTags: readonly string[]): CheckSpec[] =>
  rules.filter(({ tags }) => tags.length === 0 || tags.some((tag) => taskTags.includes(tag))).map(({ check }) => check);
