import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { buffer, json } from "node:stream/consumers";
import { messageOf } from "../../domain/errors.ts";
import { type BuiltinJob, findSkills, systemPrompt } from "./prompt.ts";
import { type BuiltinTool, toolsFor, useTool } from "./tools.ts";

export interface Reply {
  text: string;
  calls: { id: string; name: string; input: unknown }[];
  /** Whether the limit on tokens ended it. */
  cutShort: boolean;
}

/** One exchange with a model. Each turn is given the results of the last turn's calls. */
export type Converse = (
  job: BuiltinJob,
  system: string,
  tools: BuiltinTool[],
) => (results: CallResult[]) => Promise<Reply>;
type CallResult = { id: string; text: string; failed: boolean };

/** The builtin agent. It goes on until the model calls no tool; the gateway holds the caps. */
export async function runBuiltin(converse: Converse): Promise<void> {
  try {
    const job = (await json(process.stdin)) as BuiltinJob;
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
  } catch (error) {
    print({ type: "note", text: messageOf(error) });
    process.exitCode = 1;
  }
}

function print(event: object): void {
  process.stdout.write(`${JSON.stringify(event)}\n`);
}

export const OPENAI_REASONING = /^(o\d|gpt-([5-9]|\d\d)|codex-)/;

const DAY_MS = 86_400_000;

/** The gateway waits for the provider and retries, and the trial's time cap is the only deadline. */
export const clientOptions = ({ key }: BuiltinJob) => ({
  apiKey: key,
  maxRetries: 0,
  timeout: DAY_MS,
  fetch: plainFetch,
});

/** Node's own fetch gives up on an answer after five minutes, which a local model may well take. */
async function plainFetch(url: string | URL | Request, init: RequestInit = {}): Promise<Response> {
  const headers = Object.fromEntries(new Headers(init.headers));
  const sent = request(String(url), { method: init.method, headers, agent: false }).end(init.body);
  const [answer] = (await once(sent, "response")) as [IncomingMessage];
  const type = answer.headers["content-type"] ?? "application/json";
  return new Response(await buffer(answer), { status: answer.statusCode, headers: { "content-type": type } });
}
