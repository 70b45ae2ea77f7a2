import { z } from "zod";

/** One shape for every agent. Opaque signatures and encrypted reasoning are left out. */
export const transcriptEventSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("message"), role: z.enum(["user", "assistant"]), text: z.string() }),
  z.object({
    type: z.literal("tool_call"),
    name: z.string(),
    /** What the tool does, whatever its agent calls it. */
    action: z.enum(["run", "read", "edit", "search", "ask", "other"]),
    /** The command, or the path, when there is one. */
    subject: z.string().optional(),
    input: z.unknown(),
  }),
  z.object({ type: z.literal("tool_result"), text: z.string(), failed: z.boolean() }),
  z.object({ type: z.literal("skill"), name: z.string() }),
  /** Said by the agent's program or by evolve, not by the model: errors, and what was cut for size. */
  z.object({ type: z.literal("note"), text: z.string() }),
]);
export type TranscriptEvent = z.infer<typeof transcriptEventSchema>;

/** A tag in quotes or backticks is being talked about. */
const TAG = /(?<![`'"])<\/?think>|<\/?think>(?![`'"])/;
const CODE_OR_REASONING =
  /(```[\s\S]*?```|[`'"]<think>(?:<\/think>)?[`'"]|`[^`\n]*`)|<think>[\s\S]*?<\/think>\s*|^[ \t]*<think>[\s\S]*/gm;

/**
 * A reply without the reasoning that local models write into it. A chat template may hold the opening tag, so a reply
 * that was `cutShort` before any tag may be all reasoning, and nothing is left of it.
 */
export function withoutReasoning(reply: string, { cutShort = false } = {}): string {
  const first = TAG.exec(reply);
  if (!first) return cutShort ? "" : reply;
  const rest = first[0] === "</think>" ? reply.slice(first.index + first[0].length) : reply;
  const answer = rest.replace(CODE_OR_REASONING, (_match, code = "") => code);
  return answer === reply ? reply : answer.trimStart();
}
