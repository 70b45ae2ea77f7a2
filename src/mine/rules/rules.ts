import { readFile } from "node:fs/promises";
import { isAlias, isMap, isScalar, isSeq, parseDocument, stringify } from "yaml";
import type { CheckSpec } from "../../domain/check.ts";
import { houseRuleSchema } from "../../domain/house-rules.ts";
import type { Project } from "../../domain/project.ts";
import { withLineEnd } from "../../domain/words.ts";
import { replaceFile } from "../../store/durable.ts";
import type { History } from "../history.ts";
import { commandRules, type ProposedRule } from "./commands.ts";
import { habitsOf } from "./habits.ts";

const MOST_COMMITS = 300;

/** `written` has the tags of rules that an earlier run wrote, so that one which a person has deleted stays away. */
export async function minedRules(
  project: Project,
  history: History,
  written: Set<string>,
  { tests, findsNew }: { tests?: string[]; findsNew: boolean },
) {
  const { configFile, config } = project;
  const recent = history.mainLine.slice(0, MOST_COMMITS);
  const found = !findsNew
    ? []
    : [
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
    /** Those that evolve.yaml has for mined tasks, as people may have edited them, and the new ones. */
    checks: rules.map(({ check }) => check),
    /** The tags of a task that keeps these checks. A rule goes into evolve.yaml when it first holds. */
    async tagsFor(kept: CheckSpec[]): Promise<string[]> {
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

/** A mined task has the tag `rule:NAME` for each house rule that its solution passes. */
export const RULE_TAG = "rule:";

const SECTION = `
# House rules. \`evolve corpus mine\` found these in the repository, and tags each task whose own
# solution passes one. Breaking a rule halves a trial's score. Edit or delete them as you like.
checks:
`;

async function addRule(configFile: string, { name, ...check }: ProposedRule): Promise<void> {
  const rule = { name, tags: RULE_TAG + name, ...check };
  await replaceFile(configFile, withRule(await readFile(configFile, "utf8"), rule));
}

/** The text of evolve.yaml with one more entry under `checks:`. Lines are only added, where the file's style allows. */
export function withRule(text: string, rule: object): string {
  const document = parseDocument(text);
  const end = text.includes("\r\n") ? "\r\n" : "\n";
  const root = isMap(document.contents) ? document.contents : undefined;
  const pair = root?.items.find(({ key }) => isScalar(key) && key.value === "checks");
  const list = pair?.value;
  const insert = (at: number, indent: string, heading = ""): string => {
    const lines = heading + stringify([rule], { lineWidth: 0 }).replace(/^(?=.)/gm, indent);
    return withLineEnd(text.slice(0, at), end) + lines.replaceAll("\n", end) + text.slice(at);
  };
  const afterLine = (at = 0): number => text.indexOf("\n", at - 1) + 1 || text.length;

  if (root && !root.flow) {
    if (!pair) return insert(document.directives?.docEnd ? root.range[2] : text.length, "  ", SECTION);
    if (isScalar(list) && list.source === "") return insert(afterLine(pair.key.range[1]), "  ");
    if (isSeq(list) && !list.flow) {
      const indent = text.slice(text.lastIndexOf("\n", list.range[0]) + 1, list.range[0]);
      return insert(afterLine(list.range[1]), indent);
    }
  }
  const earlier = isAlias(list) ? list.resolve(document) : list;
  document.set("checks", document.createNode([...(isSeq(earlier) ? earlier.toJS(document) : []), rule]));
  return document.toString({ lineWidth: 0 }).replaceAll("\n", end);
}
