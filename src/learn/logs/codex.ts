import { z } from "zod";
import { textOf } from "../../agents/events.ts";
import { type Json, jsonOf } from "../../domain/json.ts";
import { addedLines } from "../../domain/lesson.ts";
import type { ReadRecord, SessionEvent } from "./session.ts";

const text = z.string().nullish();
const commandSchema = z.union([z.string(), z.array(z.string())]);

const headerSchema = z.object({
  id: z.string(),
  cwd: z.string(),
  /** An object for a subagent. */
  source: z.unknown().optional(),
  forked_from_id: text,
  parent_thread_id: text,
  history_mode: text,
  git: z.object({ repository_url: text, branch: text }).nullish(),
});

const itemSchema = z.discriminatedUnion("type", [
  z.object({ type: z.enum(["UserMessage", "AgentMessage"]), content: z.unknown() }),
  z.object({
    type: z.literal("CommandExecution"),
    command: commandSchema,
    aggregated_output: text,
    exit_code: z.int(),
  }),
  z.object({
    type: z.literal("FileChange"),
    changes: z.record(z.string(), z.object({ type: z.string(), content: text, unified_diff: text })),
  }),
]);

const callSchema = z.object({ cmd: commandSchema.optional(), command: commandSchema.optional() });
const outputSchema = z.object({ output: z.string(), metadata: z.object({ exit_code: z.int() }) });

/** Codex's rollout files. A person's turns are taken from events, since the model's messages also hold injected text. */
export function codexLog(): ReadRecord {
  const commands = new Map<unknown, string>();
  let header: z.infer<typeof headerSchema> | undefined;

  function typed(whole: string, at: string): SessionEvent[] {
    const { source, parent_thread_id } = header ?? {};
    if (parent_thread_id || source === "exec" || source === "mcp" || (source && typeof source === "object")) return [];
    // An editor puts its open tabs first.
    return [{ type: "person", text: whole.split("## My request for Codex:").at(-1)?.trim() ?? "", at }];
  }

  function readItem(value: unknown, at: string): SessionEvent[] {
    const item = itemSchema.safeParse(value).data;
    if (item?.type === "CommandExecution") {
      return ran(scriptOf(item.command), item.aggregated_output ?? "", item.exit_code, at);
    }
    if (item?.type === "FileChange") {
      return Object.entries(item.changes).flatMap(([path, { type, content, unified_diff }]): SessionEvent[] => [
        { type: "agent", text: `[${type}] ${path}` },
        { type: "wrote", text: type === "add" ? (content ?? "") : addedLines(unified_diff ?? "") },
      ]);
    }
    if (!item) return [];
    return item.type === "UserMessage"
      ? typed(textOf(item.content), at)
      : [{ type: "agent", text: textOf(item.content) }];
  }

  /** A log that is not paginated has its commands and patches only as the model saw them. */
  function readCall({ type, name, call_id, arguments: given, input, output }: Json, at: string): SessionEvent[] {
    if (name === "apply_patch") return [{ type: "wrote", text: addedLines(textOf(input)) }];
    if (type === "function_call") {
      const call = callSchema.safeParse(jsonOf(textOf(given))).data;
      const command = call?.cmd ?? call?.command;
      if (command) commands.set(call_id, scriptOf(command));
    }
    const command = type === "function_call_output" && commands.get(call_id);
    if (!command) return [];
    commands.delete(call_id);
    const wrapped = outputSchema.safeParse(jsonOf(textOf(output))).data;
    if (wrapped) return ran(command, wrapped.output, wrapped.metadata.exit_code, at);
    const [, code, printed = ""] =
      /^(?:Exit code:|Process exited with code) (\d+).*?^Output:(.*)/ms.exec(textOf(output)) ?? [];
    return code ? ran(command, printed, Number(code), at) : [];
  }

  return (record) => {
    const [payload, at]: [Json, string] = [Object(record.payload), String(record.timestamp)];
    // A later header is a fork's copy of its parent's.
    if (record.type === "session_meta" && !header) {
      header = headerSchema.safeParse(payload).data;
      if (!header) return [];
      const { id, cwd, forked_from_id, parent_thread_id, git } = header;
      const ids = [parent_thread_id ?? forked_from_id ?? id, id];
      const continued = Boolean(payload.history_base);
      return [
        { type: "start", ids, cwd, remote: git?.repository_url ?? undefined, continued },
        ...(git?.branch ? [{ type: "branch" as const, name: git.branch }] : []),
      ];
    }
    if (record.type === "response_item" && header?.history_mode !== "paginated") return readCall(payload, at);
    if (record.type !== "event_msg") return [];
    if (payload.type === "item_completed") return readItem(payload.item, at);
    if (payload.type === "user_message") return typed(textOf(payload.message), at);
    if (payload.type === "agent_message") return [{ type: "agent", text: textOf(payload.message) }];
    return payload.type === "turn_aborted" || payload.type === "thread_rolled_back" ? [{ type: "stopped" }] : [];
  };
}

const scriptOf = (command: string | string[]): string =>
  typeof command === "string" ? command : command.slice(/^-l?c$/.test(command[1] ?? "") ? 2 : 0).join(" ");

const ran = (command: string, output: string, exitCode: number, at: string): SessionEvent[] => [
  { type: "agent", text: `[shell] ${command}` },
  { type: "ran", command, output, failed: exitCode !== 0, at },
];
