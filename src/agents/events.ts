import { z } from "zod";
import { WORKSPACE } from "../domain/paths.ts";
import type { TranscriptEvent } from "../domain/transcript.ts";
import type { ReadEvent, StreamEvent } from "./adapter.ts";

/** Reads the objects of one `type` that have this shape, and no others. */
export function on<Shape extends z.ZodRawShape>(
  type: string,
  shape: Shape,
  read: (value: z.infer<z.ZodObject<Shape>>) => StreamEvent[],
): ReadEvent {
  const schema = z.object(shape);
  return (value) => {
    if ((value as { type?: unknown } | null)?.type !== type) return [];
    const parsed = schema.safeParse(value);
    return parsed.success ? read(parsed.data) : [];
  };
}

export const readers =
  (...each: ReadEvent[]): ReadEvent =>
  (value) =>
    each.flatMap((read) => read(value));

export const message = (text: string): StreamEvent[] => (text ? [{ type: "message", role: "assistant", text }] : []);
export const note = (text: string): StreamEvent[] => [{ type: "note", text }];
export const toolResult = (text: string, failed: boolean): StreamEvent[] => [{ type: "tool_result", text, failed }];

type Action = Extract<TranscriptEvent, { type: "tool_call" }>["action"];

const SUBJECTS = ["command", "file_path", "filePath", "notebook_path", "pattern", "path", "dir_path", "skill", "name"];

/** `tools` says what each of an agent's tools does; `skill` marks the one that loads a skill. */
export function toolCall(tools: Record<string, Action | "skill">, name: string, input: unknown): StreamEvent[] {
  const does = (Object.hasOwn(tools, name) && tools[name]) || "other";
  const fields: Record<string, unknown> = Object(input);
  const named = SUBJECTS.map((key) => fields[key]).find((value) => typeof value === "string");
  const subject = does === "run" ? named : named?.replace(new RegExp(`^(${WORKSPACE}|\\.)/`), "");
  const action = does === "skill" ? "other" : does;
  return [
    { type: "tool_call", name, action, ...(subject !== undefined && { subject }), input: input ?? {} },
    ...skillsLoaded(does, subject ?? "").map((skill) => ({ type: "skill" as const, name: skill })),
  ];
}

/** Reading a SKILL.md loads it as surely as the skill tool does, and Codex has no other way. */
function skillsLoaded(does: Action | "skill", subject: string): string[] {
  if (does === "skill") return subject ? [subject] : [];
  if (!subject.includes("/SKILL.md")) return [];
  const reads = does === "read" ? [subject] : does === "run" ? subject.split(/[;&|\n]/).filter(printsFile) : [];
  const words = reads.flatMap((text) => text.split(/[\s"']/));
  return words
    .filter((word) => word.endsWith("/SKILL.md"))
    .flatMap(
      (path) =>
        path
          .split("/")
          .at(-2)
          ?.match(/^\w[\w.-]*$/) ?? [],
    );
}

const printsFile = (command: string): boolean =>
  /^[\s(]*(cat|sed|head|tail|less|more|nl|bat|awk)\s/.test(command) && !/\s(-i|1?>)/.test(command);

const textBlock = z.object({ text: z.string() });

/** The text of a tool's result, which is a string or a list of blocks. Images are left out. */
export function textOf(content: unknown): string {
  if (!Array.isArray(content)) return typeof content === "string" ? content : "";
  return content.map((block) => textBlock.safeParse(block).data?.text ?? "[not text]").join("\n");
}
