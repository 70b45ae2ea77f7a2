import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { Agent, fetch } from "undici";
import { digestOf } from "../../src/domain/digest.ts";

export type Role = "agent" | "proposer";
export type Messages = { role: string; content: string }[];

export interface Completion {
  choices: { message: { content: string }; finish_reason: string }[];
  usage: { prompt_tokens: number; completion_tokens: number };
}

interface Sampling {
  temperature: number;
  max_tokens: number;
  seed?: number;
}

export type Complete = (messages: Messages, sampling: Sampling) => Promise<Completion>;

/** Every tool gets these, whatever it asks for. */
export const SAMPLING = {
  agent: (answerTokens: number): Sampling => ({ temperature: 0, max_tokens: answerTokens }),
  proposer: (seed: number): Sampling => ({ temperature: 0.7, max_tokens: 512, seed }),
};

/** A request is computed once and kept in `file`, so all tools see one answer to it, and a stopped contest resumes. */
export function openModel(url: string, model: string, file: string): Complete {
  const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n").slice(0, -1) : [];
  const known = new Map<string, Completion | Promise<Completion>>(lines.map((line) => JSON.parse(line)));
  const dispatcher = new Agent({ headersTimeout: 0, pipelining: 0 });

  async function compute(key: string, body: string): Promise<Completion> {
    const headers = { "content-type": "application/json" };
    const response = await fetch(`${url}/chat/completions`, { method: "POST", headers, body, dispatcher });
    if (!response.ok) throw new Error(`${url} answered ${response.status}: ${await response.text()}`);
    const completion = (await response.json()) as Completion;
    appendFileSync(file, `${JSON.stringify([key, completion])}\n`);
    return completion;
  }

  return async (given, sampling) => {
    const messages = given.map(({ role, content }) => ({ role, content: content.trim() }));
    const body = JSON.stringify({ model, messages, ...sampling });
    const key = digestOf(body);
    const completion = known.get(key) ?? compute(key, body);
    known.set(key, completion);
    return completion;
  };
}

export const textOf = (completion: Completion): string => completion.choices[0]?.message.content.trim() ?? "";
