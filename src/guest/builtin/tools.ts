import { spawn } from "node:child_process";
import { once } from "node:events";
import { createReadStream, existsSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import type { Socket } from "node:net";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../domain/errors.ts";
import { Excerpt } from "../../domain/excerpt.ts";
import type { FoundSkill } from "./prompt.ts";

export interface BuiltinTool {
  name: string;
  description: string;
  /** Every parameter is a string, and is required. */
  parameters: string[];
  /** Gives what the model is told, or throws it. */
  run(...values: string[]): Promise<string>;
}

const MOST_OUTPUT_BYTES = 32 * 1024;
/** Enough for any file of an evidence bundle, at its default size. */
const MOST_FILE_BYTES = 256 * 1024;
const COMMAND_SECONDS = 600;

export function toolsFor(skills: FoundSkill[]): BuiltinTool[] {
  const tool = (name: string, description: string, parameters: string[], run: BuiltinTool["run"]): BuiltinTool => ({
    name,
    description,
    parameters,
    run,
  });
  return [
    tool("bash", "Run a shell command in the working folder.", ["command"], bash),
    tool("read_file", "Read a text file.", ["path"], read),
    tool("write_file", "Write a whole file, making its folder if need be.", ["path", "content"], write),
    tool("edit_file", "Replace text that occurs once in a file.", ["path", "old_text", "new_text"], edit),
    tool("load_skill", "Load a skill's instructions.", ["name"], async (name) => load(skills, name)),
  ];
}

export const schemaOf = ({ parameters }: BuiltinTool) => ({
  type: "object" as const,
  properties: Object.fromEntries(parameters.map((name) => [name, { type: "string" }])),
  required: parameters,
});

/** A call that goes wrong is the model's to put right, so it is told why. */
export async function useTool(
  tools: BuiltinTool[],
  name: string,
  input: unknown,
): Promise<{ text: string; failed: boolean }> {
  try {
    const tool = tools.find((each) => each.name === name);
    if (!tool) throw new Error(`There is no tool ${name}. There are: ${tools.map((each) => each.name).join(", ")}.`);
    const values: unknown[] = tool.parameters.map((parameter) => Object(input)[parameter]);
    if (!values.every((value) => typeof value === "string")) {
      throw new Error(`${name} takes a JSON object with these strings: ${tool.parameters.join(", ")}.`);
    }
    return { text: (await tool.run(...values)) || "(no output)", failed: false };
  } catch (error) {
    return { text: messageOf(error), failed: true };
  }
}

async function bash(command: string): Promise<string> {
  const output = new Excerpt(MOST_OUTPUT_BYTES);
  const shell = existsSync("/bin/bash") ? "/bin/bash" : "/bin/sh";
  const child = spawn(shell, ["-c", command], {
    stdio: ["ignore", "pipe", "pipe"],
    timeout: COMMAND_SECONDS * 1000,
    killSignal: "SIGKILL",
  });
  const pipes = [child.stdout, child.stderr] as Socket[];
  for (const pipe of pipes) pipe.on("data", (chunk) => output.add(chunk));
  const closed = new Promise((resolve) => child.once("close", resolve));
  const [code, signal] = await once(child, "exit");
  // A server that the command left in the background holds the pipes open, and must not hold up the agent.
  await Promise.race([closed, sleep(500, undefined, { ref: false })]);
  for (const pipe of pipes) pipe.unref();
  if (code === 0) return output.text();
  const ending = child.killed ? `stopped after ${COMMAND_SECONDS} s` : (signal ?? `exit code ${code}`);
  throw new Error(`${output.text()}\n[${ending}]`.trimStart());
}

async function read(path: string): Promise<string> {
  const excerpt = new Excerpt(MOST_FILE_BYTES);
  for await (const chunk of createReadStream(path)) excerpt.add(chunk);
  return excerpt.text();
}

async function write(path: string, content: string): Promise<string> {
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, content);
  return `Wrote ${path}.`;
}

async function edit(path: string, before: string, after: string): Promise<string> {
  const parts = (await readFile(path, "utf8")).split(before);
  if (before === "" || parts.length !== 2) throw new Error(`old_text must occur exactly once in ${path}.`);
  return write(path, parts.join(after));
}

function load(skills: FoundSkill[], name: string): string {
  const skill = skills.find((each) => each.name === name);
  if (!skill)
    throw new Error(`There is no skill ${name}. There are: ${skills.map((each) => each.name).join(", ") || "none"}.`);
  return `${skill.text.trimEnd()}\n\n(This skill's files are in ${skill.folder}.)`;
}
