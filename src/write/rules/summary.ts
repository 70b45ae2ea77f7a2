import { clip, plural, some } from "../../domain/words.ts";
import type { ListedRule } from "../../store/rule-file.ts";
import { describeWriting } from "../writer.ts";
import type { RulesReport } from "./rules.ts";

export function describeRules({ file, sources, unread, rules, unstated, quote }: RulesReport): string {
  const left = unread.length > 0 ? [`One run has no room for ${some(unread)}. Run the command again to go on.`] : [];
  if (quote) {
    const revision = "Checks that fail validation take one more trial.";
    const cost = `${describeWriting(quote)} ${revision}`;
    return [`To read: ${some(sources, 20)}.`, ...left, cost, "This was a dry run: no trial was started."].join("\n");
  }
  const kept = rules.filter(({ off }) => !off).length;
  const total =
    sources.length === 0
      ? "There is no new or changed instruction file or lesson to read. `evolve learn --from-logs` finds lessons, or you can write one in corpora/lessons.yaml. A note is not a lesson."
      : `Listed ${plural(rules.length, "rule")} in ${file}, ${kept} with a check in force. A model wrote them, so review them.`;
  const next = kept > 0 ? ["`evolve bench` shows how often each is kept with and without the instructions."] : [];
  return [...linesOf(rules), total, ...left, ...next, ...describeUnstated(unstated)].join("\n");
}

export function describeValidation({ file, rules, unstated }: RulesReport): string {
  const failed = rules.filter(({ off }) => off).length;
  const fix = failed > 0 ? ` Correct each in ${file}, or add \`off: REASON\` to it.` : "";
  const total = `Validated ${plural(rules.length, "check")}: ${failed} failed.${fix}`;
  return [...linesOf(rules), total, ...describeUnstated(unstated)].join("\n");
}

function linesOf(rules: ListedRule[]): string[] {
  const width = Math.max(0, ...rules.map(({ name }) => name.length));
  const fateOf = ({ off, check }: ListedRule): string => (!off ? "valid" : check ? "failed" : "no check");
  const line = (rule: ListedRule): string =>
    `${fateOf(rule).padEnd(10)}${rule.name.padEnd(width)}  ${clip(String(rule.off || rule.validated).replace(/\s+/g, " "), 240)}`;
  const lines = ["valid", "failed", "no check"].flatMap((fate) =>
    rules.filter((rule) => fateOf(rule) === fate).map(line),
  );
  return lines.length > 0 ? [...lines, ""] : [];
}

const describeUnstated = (names: string[]): string[] =>
  names.length > 0 ? [`Still in force, though the instructions no longer have their text: ${some(names, 20)}.`] : [];
