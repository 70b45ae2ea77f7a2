import { z } from "zod";
import { textOf } from "../../agents/events.ts";
import type { Json } from "../../domain/json.ts";
import type { ReadRecord, SessionEvent } from "./session.ts";

const text = z.string().optional();
const flag = z.boolean().optional();
const origin = z.object({ kind: z.string() }).nullish();

const blockSchema = z.object({
  type: z.string(),
  text,
  id: text,
  name: text,
  input: z.object({ command: text, file_path: text, content: text, new_string: text }).optional().catch(undefined),
  tool_use_id: text,
  content: z.unknown().optional(),
  is_error: z.boolean().nullish(),
});
const contentSchema = z.preprocess(
  (content) => (typeof content === "string" ? [{ type: "text", text: content }] : content),
  z.array(blockSchema),
);
type ContentBlock = z.infer<typeof blockSchema>;

const turnSchema = z.object({
  type: z.enum(["user", "assistant", "attachment"]),
  uuid: z.string(),
  sessionId: z.string(),
  cwd: z.string(),
  timestamp: z.string(),
  gitBranch: text,
  entrypoint: text,
  origin,
  isSidechain: flag,
  isMeta: flag,
  isCompactSummary: flag,
  teamName: text,
  planContent: text,
  message: z.object({ content: contentSchema }).optional(),
  attachment: z.object({ type: z.literal("queued_command"), prompt: contentSchema, origin }).optional(),
});

const ADDED = /<(system-reminder|ide_opened_file|ide_selection)>.*?<\/\1>/gs;
const INJECTED = /^(<([a-z]+[-_][\w-]+|tick|goal)[ >].*<\/\2>|Operation stopped by hook|\w+ hook feedback:)/s;
const REFUSED = /^The user doesn't want to (?:proceed|take this action)(?:.*?the user said:(.*))?/s;

/** Claude Code's projects/FOLDER/SESSION.jsonl, and the logs of its subagents. */
export function claudeCodeLog(): ReadRecord {
  const commands = new Map<string, string>();
  let queued: string[] = [];
  let started = false;
  let headless = false;

  function readCall({ id = "", name, input }: ContentBlock): SessionEvent[] {
    const { command, file_path, content, new_string } = input ?? {};
    if (name === "Bash" && command) commands.set(id, command);
    const written = content ?? new_string;
    return [
      { type: "agent", text: `[${name}] ${command ?? file_path ?? ""}` },
      ...(written ? [{ type: "wrote" as const, text: written }] : []),
    ];
  }

  function readResult({ tool_use_id = "", content, is_error }: ContentBlock, at: string): SessionEvent[] {
    const [command, output] = [commands.get(tool_use_id), textOf(content)];
    commands.delete(tool_use_id);
    const refusal = is_error && REFUSED.exec(output);
    if (refusal) return headless ? [] : [{ type: "stopped" }, ...typed(refusal[1] ?? "", at)];
    // Any other error is the CLI's own, and the command did not run.
    if (!command || (is_error && !output.startsWith("Exit code"))) return [];
    return [{ type: "ran", command, output: output.replace(/^Exit code \d+\s*/, ""), failed: is_error === true, at }];
  }

  /** Releases before `queued_command` record what was typed during a turn only here. Later ones give a `reason`. */
  function readQueue({ operation, content, reason, timestamp }: Json): SessionEvent[] {
    if (operation === "enqueue") queued.push(textOf(content));
    else if (operation === "popAll") queued = [];
    else {
      const taken = queued.shift();
      if (taken && operation === "remove" && !reason && started && !headless) return typed(taken, String(timestamp));
    }
    return [];
  }

  return (record) => {
    if (record.type === "queue-operation") return readQueue(record);
    if (record.type === "pr-link" && Number.isInteger(record.prNumber))
      return [{ type: "pull", number: Number(record.prNumber) }];
    if (record.type !== "user" && record.type !== "assistant" && record.type !== "attachment") return [];
    const turn = turnSchema.safeParse(record).data;
    if (!turn) return [];
    const { uuid, timestamp: at, attachment } = turn;
    const place: SessionEvent[] = started ? [] : [{ type: "start", ids: [uuid, turn.sessionId], cwd: turn.cwd }];
    started = true;
    if (turn.gitBranch) place.push({ type: "branch", name: turn.gitBranch });
    // A person can sit behind an SDK, and then the origin says so.
    const kind = (attachment ?? turn).origin?.kind;
    headless = Boolean(turn.isSidechain || turn.teamName || turn.entrypoint?.startsWith("sdk"));
    const isPerson =
      (kind ? kind === "human" && !turn.isSidechain : !headless) && !turn.isMeta && !turn.isCompactSummary;
    const blocks = attachment?.prompt ?? turn.message?.content ?? [];
    const events = blocks.flatMap((block): SessionEvent[] => {
      if (block.type === "tool_use") return readCall(block);
      if (block.type === "tool_result") return readResult(block, at);
      if (!block.text) return [];
      if (turn.type === "assistant") return [{ type: "agent", text: block.text }];
      if (!isPerson) return [];
      return turn.planContent ? [{ type: "person", text: "", at }] : typed(block.text, at, uuid);
    });
    return [...place, ...events];
  };
}

function typed(whole: string, at: string, id?: string): SessionEvent[] {
  const text = whole.replace(ADDED, "").trim();
  if (text.startsWith("[Request interrupted by user")) return [{ type: "stopped" }];
  if (text.startsWith("<command-")) return [{ type: "person", text: "", at }];
  return !text || INJECTED.test(text) ? [] : [{ type: "person", text, at, id }];
}
