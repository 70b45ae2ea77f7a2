import { text as readAll } from "node:stream/consumers";
import { messageOf } from "../../domain/errors.ts";
import type { Job } from "./job.ts";
import { findSkills, systemPrompt } from "./prompt.ts";
import { type Tool, type ToolResult, toolsFor, useTool } from "./tools.ts";

export interface Reply {
  text: string;
  calls: { id: string; name: string; input: unknown }[];
  /** Whether the limit on tokens ended it. */
  cutShort: boolean;
}

/** One exchange with a model. Each turn is given the results of the last turn's calls. */
export type Converse = (job: Job, system: string, tools: Tool[]) => (results: CallResult[]) => Promise<Reply>;
type CallResult = ToolResult & { id: string };

/** The builtin agent. It goes on until the model calls no tool; the gateway holds the caps. */
export async function runBuiltin(converse: Converse): Promise<void> {
  try {
    await work(JSON.parse(await readAll(process.stdin)), converse);
  } catch (error) {
    print({ type: "note", text: messageOf(error) });
    process.exitCode = 1;
  }
}

async function work(job: Job, converse: Converse): Promise<void> {
  const skills = findSkills(job.skillFolders);
  const tools = job.tools ? toolsFor(skills) : [];
  const turn = converse(job, systemPrompt(job, skills), tools);
  let results: CallResult[] = [];
  do {
    const { text, calls, cutShort } = await turn(results);
    print({ type: "message", text });
    if (cutShort) print({ type: "cut" });
    results = [];
    for (const { id, name, input } of job.tools ? calls : []) {
      print({ type: "call", name, input });
      const result = await useTool(tools, name, input);
      print({ type: "result", ...result });
      results.push({ id, ...result });
    }
  } while (results.length > 0);
}

function print(event: object): void {
  process.stdout.write(`${JSON.stringify(event)}\n`);
}
