import { z } from "zod";
import type { CheckSpec } from "../../domain/check.ts";
import type { StepPattern } from "../../domain/check-kinds.ts";
import { wholeTextRegex } from "./regex.ts";

const common = z.object({ name: z.string().optional(), weight: z.number().default(1), arm: z.string().optional() });
const target = z
  .union([z.enum(["last_message", "trace", "files", "mock_calls"]), z.object({ path: z.string() })])
  .default("last_message");
const call = z.object({ tool: z.string(), input_match: z.string().optional() });
const callOrTool = z.union([z.string().transform((tool) => ({ tool })), call]);

export const graderSchema = z.discriminatedUnion("type", [
  common.extend({
    type: z.literal("regex"),
    pattern: z.union([z.string(), z.number().transform(String)], "expected a pattern"),
    flags: z.string().default(""),
    match: z
      .string()
      .regex(/^(contains|not_contains|count:\d+)$/)
      .default("contains"),
    target,
  }),
  common.extend({ type: z.literal("tool_used"), ...call.shape, min: z.int().optional(), max: z.int().optional() }),
  common.extend({ type: z.literal("tool_order"), before: callOrTool, after: callOrTool }),
  common.extend({ type: z.literal("file_exists"), path: z.string(), exists: z.boolean().default(true) }),
  common.extend({ type: z.literal("llm"), criteria: z.string(), focus: target }),
  common.extend({ type: z.literal("baseline") }),
]);
export type Grader = z.infer<typeof graderSchema>;

/** A `claude plugin eval` grader as checks. One that has no counterpart gives none. */
export function checksOf(grader: Grader): { checks: CheckSpec[]; lost: string[] } {
  const { check, lost } = mapGrader(grader);
  // In a comparison, these show that the plugin was used and are not scored.
  const marksUse = grader.arm ? grader.arm === "with-only" : grader.type === "tool_used" && grader.tool === "Skill";
  const checks = check ? [{ name: grader.name, ...check, weight: marksUse ? 0 : grader.weight }] : [];
  return { checks, lost: lost ? [lost] : [] };
}

function mapGrader(grader: Grader): { check?: CheckSpec; lost?: string } {
  switch (grader.type) {
    case "regex":
      return mapRegex(grader);
    case "tool_used":
      return { check: { step: stepOf(grader), min: grader.min, max: grader.max } };
    case "tool_order":
      return { check: { step: stepOf(grader.before), before: stepOf(grader.after), strict: true } };
    case "file_exists":
      return { check: grader.exists ? { changed: grader.path } : { unchanged: grader.path } };
    case "llm":
      return mapJudged(grader.criteria, grader.focus);
    case "baseline":
      return { lost: "`baseline` graders are left out." };
  }
}

function mapRegex({ pattern, flags, match, target }: Extract<Grader, { type: "regex" }>) {
  if (target === "files" || target === "mock_calls") return { lost: `Patterns on \`${target}\` are left out.` };
  const regex = wholeTextRegex(pattern, flags);
  const count = match.startsWith("count:") ? Number(match.slice("count:".length)) : undefined;
  const expected = match === "not_contains" ? { notMatches: regex } : { matches: regex, min: count, max: count };
  if (target !== "trace") return { check: { ...expected, ...(target !== "last_message" && { file: target.path }) } };
  const lost = "Patterns on `trace` see the agent's messages and calls as text, not Claude's JSON lines.";
  return { check: { ...expected, in: "transcript" as const }, lost };
}

function mapJudged(rubric: string, focus: z.infer<typeof target>): { check?: CheckSpec; lost: string } {
  if (focus === "mock_calls") return { lost: "Judges of `mock_calls` are left out." };
  const lost = "An `llm` grader is judged once, not by three votes.";
  if (typeof focus === "object") return { check: { rubric, show: "answer", files: focus.path }, lost };
  const shown = { last_message: ["answer"], trace: ["answer", "steps"], files: ["diff"] } as const;
  return { check: { rubric, show: [...shown[focus]] }, lost };
}

const stepOf = ({ tool, input_match }: z.infer<typeof call>): StepPattern => ({
  tool,
  ...(input_match && { input: input_match }),
});
