import type { CheckSpec } from "../domain/check.ts";
import { houseRuleSchema } from "../domain/house-rules.ts";
import type { Project } from "../domain/project.ts";
import type { Commit, History } from "./history.ts";
import { commandRules } from "./rules/commands.ts";
import { habitsOf } from "./rules/habits.ts";
import { addRule, RULE_TAG } from "./rules/proposed.ts";

const MOST_COMMITS = 300;

export interface MinedRules {
  /** Those that evolve.yaml has for mined tasks, as people may have edited them, and the new ones. */
  checks: CheckSpec[];
  /** The tags of a task that keeps these checks. A rule goes into evolve.yaml when it first holds. */
  tagsFor(kept: CheckSpec[]): Promise<string[]>;
}

/** `written` has the tags of rules that an earlier run wrote, so that one which a person has deleted stays away. */
export async function minedRules(
  { configFile, config }: Project,
  { history, mainLine, tests }: { history: History; mainLine: Commit[]; tests?: string[] },
  written: Set<string>,
): Promise<MinedRules> {
  const recent = mainLine.slice(0, MOST_COMMITS);
  const found = [
    ...(await commandRules(await history.tree(recent[0]?.id ?? "HEAD"))),
    ...habitsOf([...(await history.changes(recent)).values()], tests),
  ];
  const isTaken = (name: string): boolean =>
    written.has(RULE_TAG + name) ||
    config.checks.some(({ check, tags }) => check.name === name || tags.includes(RULE_TAG + name));
  const rules = [
    ...config.checks.flatMap(({ check, tags }) => {
      const tag = tags.find((each) => each.startsWith(RULE_TAG));
      return tag ? [{ tag, check, proposed: undefined }] : [];
    }),
    ...found
      .filter(({ name }) => !isTaken(name))
      .map((proposed) => ({ tag: RULE_TAG + proposed.name, check: houseRuleSchema.parse(proposed).check, proposed })),
  ];
  return {
    checks: rules.map(({ check }) => check),
    async tagsFor(kept) {
      const broken = rules.filter(({ check }) => !kept.includes(check));
      const held = rules.filter(({ tag }) => !broken.some((each) => each.tag === tag));
      for (const { tag, proposed } of held.filter(({ tag }) => !written.has(tag))) {
        if (proposed) await addRule(configFile, proposed);
        written.add(tag);
      }
      return [...new Set(held.map(({ tag }) => tag))];
    },
  };
}
