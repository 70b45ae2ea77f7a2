import type { ProposedEditFacts } from "../domain/edit.ts";
import { clip } from "../domain/words.ts";

/** What a proposer says of its edit. The ids are as it wrote them, and may name no task. */
export interface ProposalAccount extends Required<Pick<ProposedEditFacts, "title" | "rationale" | "unfair">> {
  claims: string[];
}

/** A label with a colon, in any Markdown, or one that is a heading or in bold on a line of its own. */
const LABEL =
  /^[\s#>*_`+-]*(?:\d\.\s+[*_]*)?(title|why|rationale|fixes|unfair)(?:[*_`]*\s*:(?:[*_]+(?=\s|$))?(.*)|[*_\s]*)$/i;
const DECORATION = /^\s*(```\w*|[-*_=]{3,})\s*$/;
const LIST_ITEM = /^\s*(?:[-*+]|\d+\.)\s/;
const PREAMBLE =
  /:$|^(?:I(?:['’]ve| have)? (?:now )?(?:finished|made|completed)|here(?:['’]s| is)|the edit is)\b|^(?:done|perfect|proposal|summary)\W*$/i;

/** Reads the labelled lines that the prompt asks for. Without a title, the first line that is no preamble is one. */
export function readProposal(text: string): ProposalAccount {
  const parts = new Map<string, string[]>();
  const loose: string[] = [];
  let [label, lines] = ["", loose];
  for (const line of text.split(/\r?\n/).filter((one) => !DECORATION.test(one))) {
    const [, name, rest = ""] = LABEL.exec(line) ?? [];
    // A second title is quoted text, as from a rule on pull requests.
    if (name && !(name.toLowerCase() === "title" && parts.has("title"))) {
      label = name.toLowerCase().replace("rationale", "why");
      lines = parts.get(label) ?? [];
      parts.set(label, lines);
      if (rest.trim()) lines.push(rest.trim());
      continue;
    }
    const goesOn = label === "why" || lines.length === 0 || (label !== "title" && LIST_ITEM.test(line));
    if (!goesOn && line.trim()) [label, lines] = ["", loose];
    if (line.trim() || label === "why" || !label) lines.push(line);
  }

  const said = [...loose, ...(parts.get("why") ?? [])].map(plain).filter(Boolean);
  const title = plain(parts.get("title")?.[0] ?? "") || (said.find((line) => !PREAMBLE.test(line)) ?? said[0]);
  const rest = loose.slice(loose.findIndex((line) => plain(line) === title) + 1);
  return {
    title: clip(title ?? "(no description)", 200),
    rationale: clip((parts.get("why") ?? rest).join("\n").trim(), 2000),
    claims: (parts.get("fixes") ?? []).flatMap((line) => line.split(/[\s,;]+/).map(bareId)).filter(Boolean),
    unfair: (parts.get("unfair") ?? []).flatMap((line) => {
      const [, ids = "", reason = ""] = /^((?:\S+,\s+)*\S+)\s+(?:[-–—:]\s*)?(\S.*)$/.exec(plain(line)) ?? [];
      return ids.split(/,\s*/).flatMap((id) => (id ? [{ task: bareId(id), reason: clip(reason, 400) }] : []));
    }),
  };
}

/** A line without the Markdown around it. */
const plain = (line: string): string =>
  line
    .replace(LIST_ITEM, "")
    .replace(/^[\s#>]+/, "")
    .trim()
    .replace(/^(\*\*|__|\*|`)((?:(?!\1).)+)\1$/, "$2");

const bareId = (word: string): string => word.replace(/^[-+*`"'([]+|[*`"')\].:]+$/g, "");
