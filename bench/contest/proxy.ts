import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { seedFrom } from "../../src/domain/random.ts";
import { check } from "./check.ts";
import type { Corpus } from "./corpora.ts";
import { type Complete, type Messages, type Role, SAMPLING, textOf } from "./model.ts";

export interface Call {
  role: Role;
  tokens: number;
  cutShort: boolean;
}

interface Setup {
  complete: Complete;
  corpus: Corpus;
  seed: number;
  allowance: number;
  log: string;
}

const REFUSAL = { error: { code: "insufficient_quota", message: "The contest's calls are spent." } };

/** One run's only way to the model: /agent/v1 and /proposer/v1, counted together. GEPA also posts to /check. */
export async function openProxy({ complete, corpus, seed, allowance, log }: Setup) {
  const calls: Call[] = [];
  const asked: string[] = [];
  const faults: unknown[] = [];

  async function call(role: Role, messages: Messages): Promise<[number, unknown]> {
    if (asked.length >= allowance) return [402, REFUSAL];
    // A proposer that is asked the same thing again samples afresh.
    const request = JSON.stringify(messages);
    const times = asked.filter((earlier) => earlier === request).length;
    asked.push(request);
    const sampling =
      role === "agent"
        ? SAMPLING.agent(corpus.answerTokens)
        : SAMPLING.proposer(seedFrom(`${seed} ${times} ${request}`));
    const completion = await complete(messages, sampling);
    const { usage, choices } = completion;
    const tokens = usage.prompt_tokens + usage.completion_tokens;
    calls.push({ role, tokens, cutShort: choices[0]?.finish_reason === "length" });
    appendFileSync(log, `${JSON.stringify({ role, messages, answer: textOf(completion) })}\n`);
    return [200, completion];
  }

  async function route(path: string, body: unknown): Promise<[number, unknown]> {
    const { messages, id, answer } = body as { messages: Messages; id: string; answer: string };
    const [, role] = /^\/(agent|proposer)\/v1\/chat\/completions$/.exec(path) ?? [];
    if (role) return call(role as Role, messages);
    const task = corpus.tasks.find((one) => one.id === id && one.split !== "sealed");
    return path === "/check" && task ? [200, await check(task, answer)] : [404, {}];
  }

  const server = createServer(async (request, response) => {
    const body = await json(request).catch(() => ({}));
    const [status, reply] = await route(request.url ?? "", body).catch((error): [number, unknown] => {
      faults.push(error);
      return [402, REFUSAL];
    });
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(reply));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    calls,
    /** Throws if the model failed during the run, since that must not pass for the tool's result. */
    close(): void {
      server.close().closeAllConnections();
      if (faults.length > 0) throw faults[0];
    },
  };
}
