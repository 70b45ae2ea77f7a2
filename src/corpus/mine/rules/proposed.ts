import { isSeq, parseDocument } from "yaml";
import type { CheckSpec } from "../../../domain/check.ts";
import { readText } from "../../../store/documents.ts";
import { replaceFile } from "../../../store/durable.ts";

/** A mined task has the tag `rule:NAME` for each house rule that its solution passes. */
export const RULE_TAG = "rule:";

export type ProposedRule = CheckSpec & { name: string };

const INTRODUCTION = ` House rules. \`evolve corpus mine\` found these in the repository, and tags each task whose own
 solution passes one. Breaking a rule halves a trial's score. Edit or delete them as you like.`;

/** Appends a rule to `checks:` in evolve.yaml. All else in the file stays. */
export async function addRule(configFile: string, { name, ...check }: ProposedRule): Promise<void> {
  const document = parseDocument(await readText(configFile));
  if (!isSeq(document.get("checks"))) {
    document.delete("checks");
    const key = Object.assign(document.createNode("checks"), { commentBefore: INTRODUCTION, spaceBefore: true });
    document.add(document.createPair(key, []));
  }
  document.addIn(["checks"], document.createNode({ name, tags: RULE_TAG + name, ...check }));
  await replaceFile(configFile, document.toString({ lineWidth: 0 }));
}
