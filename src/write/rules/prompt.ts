import { stringify } from "yaml";
import { z } from "zod";
import { clip } from "../../domain/words.ts";
import { exampleSchema, type ListedRule } from "../../store/rule-file.ts";
import type { WriterJob } from "../writer.ts";

const draftSchema = z.object({
  name: z.string().min(1).describe("Short, in kebab-case, such as no-inline-imports."),
  source: z.string().describe("As the file that holds the rule gives it in its first line."),
  text: z.string().describe("One passage of the source that states the rule, copied word for word."),
  off: z.string().nullish().describe("For a rule without a check: why it has none."),
  // A check that is malformed costs only its own rule, so validation reads it.
  check: z.record(z.string(), z.unknown()).nullish(),
  breaks: z.array(exampleSchema).nullish().describe("Work that breaks the rule."),
  keeps: z.array(exampleSchema).nullish().describe("Work that keeps it."),
});
const draftsSchema = z.object({ rules: z.array(draftSchema) });
export type RuleDrafts = z.infer<typeof draftsSchema>;

/** All that the writer is shown. Nothing in it depends on a held-out task. */
export interface RuleMaterial {
  /** The texts that hold rules, by the name of their source. */
  sources: Record<string, string>;
  /** What needs no further entry, a line each. */
  known: string[];
  /** Diffs of train tasks' solutions, by task id. */
  solutions: Record<string, string>;
  can: { run: boolean; judge: boolean };
}

const MOST_DIFF_CHARACTERS = 15_000;
/** Checks and their examples are about this much longer than the rules. */
const WRITTEN_PER_CHARACTER = 5;

export function draftingJob(material: RuleMaterial): WriterJob<RuleDrafts> {
  const task = `List the rules that the files in sources/ give a coding agent, and write an automatic check for each that can be checked. Split a passage that makes several demands into a rule for each. Leave out plain facts, and what known.md lists. A rule that no check can judge fairly gets \`off\` with the reason. The diffs in solutions/ are work that this team accepted.`;
  const length = WRITTEN_PER_CHARACTER * Object.values(material.sources).join("").length;
  return {
    name: "rules",
    prompt: `${task}\n\n${guide(material)}`,
    files: filesOf(material),
    schema: draftsSchema,
    length,
  };
}

export function revisingJob(material: RuleMaterial, failed: ListedRule[]): WriterJob<RuleDrafts> {
  const task = `You wrote checks for the rules in sources/. Those in failed.yaml failed validation, and \`off\` says how. Write each of them again under the same name, with its examples, and no other rule. Correct the check where it raised a false alarm or missed a breach, and the example where that was wrong. Do not bend a check to fit one file. If the accepted work really breaks the rule, give \`off\` with that reason.`;
  const listed = stringify(failed, { lineWidth: 0 });
  const files = { ...filesOf(material), "failed.yaml": listed };
  return {
    name: "rules-revised",
    prompt: `${task}\n\n${guide(material)}`,
    files,
    schema: draftsSchema,
    length: listed.length,
  };
}

function filesOf({ sources, known, solutions }: RuleMaterial): Record<string, string> {
  return Object.fromEntries([
    ...Object.entries(sources).map(([source, text], at) => [`sources/${at + 1}.md`, `source: ${source}\n\n${text}`]),
    ["known.md", known.map((line) => `- ${line}\n`).join("")],
    ...Object.entries(solutions).map(([id, diff]) => [`solutions/${encodeURIComponent(id)}.diff`, shortened(diff)]),
  ]);
}

/** Each file gets a share, or a long page of docs would crowd out the code. */
function shortened(diff: string): string {
  if (diff.length <= MOST_DIFF_CHARACTERS) return diff;
  const files = diff.split(/^(?=diff --git )/m);
  const share = Math.max(1000, MOST_DIFF_CHARACTERS / files.length);
  return clip(files.map((file) => clip(file, share)).join(""), MOST_DIFF_CHARACTERS);
}

const guide = ({ can, sources }: RuleMaterial): string =>
  [
    Object.keys(sources).some((source) => source.includes("/")) && SCOPE,
    KINDS,
    can.run &&
      `- A command, for a rule that only a tool can judge: {when, run: "TOOL {files}"}. {files} stands for the changed files that match \`when\`. It runs with the task's tools and no network, and must exit with 0. Do not run the test suite.`,
    can.judge &&
      `- As the last resort, a rubric, which a model rules on at a cost in every trial: {when, whenAdds, rubric: "One plain statement that is true of work that keeps the rule.", show: [diff]}.`,
    "",
    VALIDATION,
  ]
    .filter((part) => part !== false)
    .join("\n");

const SCOPE = `A check runs on every task, but some sources hold for only some work. An instruction file in a folder holds for that folder, and one whose front matter lists paths holds for those, so put them in \`when\`. A skill, a slash command or a subagent holds only for the job that it describes. If \`when\` and \`whenAdds\` cannot tell that job from all other work, give \`off\`.
`;

const KINDS = `A check judges an agent's work on one task of any sort, and a broken rule halves the score. It must catch the ways in which agents really break its rule, wherever the rule holds, and spare only what the rule or the accepted work allows. People will review it, so keep each pattern short and plain: use a list of patterns and the keys below, and never parse blocks or quoting with a pattern. Patterns are JavaScript regular expressions, in which ^ and $ match at each line. They may start with (?i) or (?s). Patterns and globs may be lists, and a glob that starts with ! takes paths out.

Every check says when its rule applies, so that the team learns how often it came up:
- when: globs. The work changed such a path.
- whenAdds (optional): a pattern. The work added a match in those paths. For a rule on how to catch errors, it would match any catch clause.

Then it is of one of these kinds. Take the first that can say the rule.
- Forbidden new code: {when, whenAdds, neverAdds: PATTERN, inside: PATTERN, notInside: PATTERN, unless: PATTERN, ignore: [comments, strings]}. The changed files that match \`when\` are searched whole, so a pattern may span lines and look behind or ahead. To demand something, match the place that lacks it. Let the match itself cover only the offending line or statement. Matches that were there before never count, even if they were moved, indented or slightly edited. \`inside\` keeps only the matches within a block whose first line has that pattern, and \`notInside\` drops those. Blocks go by indentation, at any depth, and their first lines come unindented, as in inside: '^except\\b'. \`unless\` is for the rule's own exceptions: it excuses a match if it is found in the match's whole lines or in the comment lines right above them. \`ignore\` turns comments, or the insides of strings and docstrings, into spaces for neverAdds and whenAdds, but not for unless.
- Changed paths: {when, changed: GLOB}, {when, unchanged: GLOBS} or {when, onlyChanged: GLOBS}.
- Required text among the added lines: {when, in: diff, file: GLOB, matches: PATTERN}. In the agent's last message: {when, matches: PATTERN} or {when, notMatches: PATTERN}.
- {when, keepTests: true}: no test is deleted or skipped. {when, maxAddedDependencies: 0}.
- Steps: {when, step: {command: PATTERN}, after: {edit: PATTERN}} demands such a command after the last edit of such a path. There is \`before\` too. {step: {command: PATTERN}, max: 0} forbids a command, and needs no \`when\`. \`command\` sees each command of a chain on a line of its own, from the program's bare name on, without leading variables, sudo, quotes, comments or here-documents, so '^git push' is enough. A step takes one pattern, and no list.`;

const VALIDATION = `Each check is then run. It is kept only if it fails on every example in \`breaks\`, passes on every example in \`keeps\` and applies to at least one of them, and passes on the team's accepted work, most of which you cannot see. Give two or three short examples of each. Let \`breaks\` show the different ways in which an agent would really break the rule. Let \`keeps\` show near misses, and each exception that the rule allows or that the accepted work shows.`;
