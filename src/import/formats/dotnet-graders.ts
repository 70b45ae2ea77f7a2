import { z } from "zod";
import type { CheckSpec } from "../../domain/check.ts";
import type { StepPattern } from "../../domain/check-kinds.ts";
import { TEST_FILES } from "../../domain/targets.ts";
import { literalRegex, shellWord } from "../../domain/words.ts";
import { fromForeignRegex, type Lose, loadCheck, unlessEmpty, wholeTextRegex } from "./checks.ts";
import { cannotImport } from "./importer.ts";
import { present } from "./source.ts";

const UNITS: Record<string, number> = { ms: 0.001, s: 1, m: 60, h: 3600 };
export const secondsSchema = z
  .string()
  .regex(/^[\d.]+(ms|s|m|h)$/, "expected a time such as 90s or 5m")
  .transform((time) => Number.parseFloat(time) * Number(UNITS[time.replace(/[\d.]/g, "")]));

const text = z.union([z.string(), z.number(), z.boolean()], "expected text").transform(String).optional();
const texts = z.union([z.string().transform((one) => [one]), z.array(z.string())]).default([]);

export const assertionSchema = z.object({ type: z.string(), path: text, value: text, pattern: text });

const configSchema = z.object({
  ...assertionSchema.omit({ type: true }).shape,
  substring: text,
  case_sensitive: z.boolean().optional(),
  negate: z.boolean().optional(),
  prompt: text,
  command: text,
  args: z.array(z.string()).optional(),
  sub_path: text,
  expected_exit_code: z.int().optional(),
  timeout: secondsSchema.default(30),
  stdout_contains: texts,
  stdout_matches: texts,
  stdout_not_matches: texts,
  required: texts.catch([]),
  disallowed: texts.catch([]),
});
export const graderSchema = z.object({ type: z.string(), config: configSchema.prefault({}) });

/** An assertion of a scenario. Those on the output ignore case. */
export function checksOfAssertion({ type, ...config }: z.infer<typeof assertionSchema>): CheckSpec[] {
  const check = searchOf(type.replaceAll("_", "-"), config, type.startsWith("output") ? "i" : "");
  if (!check) throw cannotImport(`There is no assertion of type "${type}".`);
  return [check];
}

/** A grader of a stimulus. One that has no counterpart gives no check. */
export function checksOfGrader({ type, config }: z.infer<typeof graderSchema>, lose: Lose): CheckSpec[] {
  if (type === "prompt") return config.prompt ? [{ rubric: config.prompt, show: ["answer", "diff", "steps"] }] : [];
  if (type === "run-command") return [commandOf(config)];
  if (type === "skill-invocation") {
    const forbidden = config.disallowed.map((name) => ({ ...loadCheck([name], false), disqualifying: true }));
    return [...config.required.map((name) => loadCheck([name], true)), ...forbidden];
  }
  const ignoresCase = /^output-(not-)?contains$/.test(type) && !config.case_sensitive;
  const check = searchOf(type, { ...config, value: config.substring ?? config.value }, ignoresCase ? "i" : "");
  return present(check ?? lose(`\`${type}\` graders are left out.`));
}

type Search = Partial<Record<"path" | "value" | "pattern", string>> & { negate?: boolean };

/** What an idle agent would pass earns nothing: it can only disqualify. */
function searchOf(type: string, { path, value, pattern, negate }: Search, flags: string): CheckSpec | undefined {
  if (type === "exit-success") return { name: "gives an answer", matches: "\\S", disqualifying: true };
  const [, subject, not, verb] = /^(output|file)-(not-)?(contains|matches|exists)$/.exec(type) ?? [];
  if (!verb) return undefined;
  const needed = (key: string, given?: string): string => {
    if (!given) throw cannotImport(`A check of type "${type}" has no \`${key}\`.`);
    return given;
  };
  const file = subject === "file" ? { file: needed("path", path) } : {};
  const forbids = negate ?? Boolean(not);
  if (verb === "exists") return { ...file, ...(forbids && { exists: false, disqualifying: true }) };
  const source =
    verb === "matches" ? fromForeignRegex(needed("pattern", pattern)) : literalRegex(needed("value", value));
  const regex = wholeTextRegex(source, flags);
  return { ...file, ...(forbids ? { notMatches: regex, disqualifying: true } : { matches: regex }) };
}

function commandOf(config: z.infer<typeof configSchema>): CheckSpec {
  const { command = "", args, sub_path: folder } = config;
  return {
    run: (folder ? `cd ${shellWord(folder)} && ` : "") + (args ? [command, ...args].map(shellWord).join(" ") : command),
    exitCode: config.expected_exit_code || undefined,
    timeout: config.timeout,
    contains: unlessEmpty(config.stdout_contains),
    matches: unlessEmpty(config.stdout_matches.map((pattern) => wholeTextRegex(pattern))),
    notMatches: unlessEmpty(config.stdout_not_matches.map((pattern) => wholeTextRegex(pattern))),
    // The tests that it runs are often the work that was asked for.
    trust: TEST_FILES,
  };
}

/** Copilot's tools, by what they do, so that any agent's count. */
const STEPS = new Map<string, StepPattern>([
  ["bash", "run"],
  ["powershell", "run"],
  ["view", "read"],
  ["edit", "edit"],
  ["create", "edit"],
  ["grep", "search"],
  ["glob", "search"],
  ["skill", "skill"],
]);

export function toolChecks(expected: string[], rejected: string[]): CheckSpec[] {
  const stepsOf = (tools: string[]) => [...new Set(tools.map((tool) => STEPS.get(tool) ?? { tool }))];
  return [
    ...stepsOf(expected).map((step) => ({ step })),
    ...stepsOf(rejected).map((step) => ({ step, max: 0, disqualifying: true })),
  ];
}
