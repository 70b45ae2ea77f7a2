import { readFile } from "node:fs/promises";
import { isAlias, isMap, isScalar, isSeq, parseDocument, stringify } from "yaml";
import type { CheckSpec } from "../../domain/check.ts";
import { withLineEnd } from "../../domain/words.ts";
import { replaceFile } from "../../store/durable.ts";

/** A mined task has the tag `rule:NAME` for each house rule that its solution passes. */
export const RULE_TAG = "rule:";

export type ProposedRule = CheckSpec & { name: string };

const SECTION = `
# House rules. \`evolve corpus mine\` found these in the repository, and tags each task whose own
# solution passes one. Breaking a rule halves a trial's score. Edit or delete them as you like.
checks:
`;

export async function addRule(configFile: string, { name, ...check }: ProposedRule): Promise<void> {
  await replaceFile(
    configFile,
    withRule(await readFile(configFile, "utf8"), { name, tags: RULE_TAG + name, ...check }),
  );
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
