import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { seedFrom } from "../../src/domain/random.ts";
import { check } from "./check.ts";
import type { Corpus } from "./corpora.ts";
import { type Complete, type Messages, type Role, textOf } from "./model.ts";

export interface Allowance {
  /** Model calls of both roles, and how many of them may be the proposer's. */
  calls: number;
  proposals: number;
}

export interface Spent extends Allowance {
  tokens: number;
}

interface Setup {
  complete: Complete;
  corpus: Corpus;
  seed: number;
  allowance: Allowance;
  log: string;
}

const REFUSAL = { error: { code: "insufficient_quota", message: "The contest's calls are spent." } };

/** One run's only way to the model: /agent/v1 and /proposer/v1, counted together. Peers also post to /check. */
export async function openProxy({ complete, corpus, seed, allowance, log }: Setup) {
  const spent: Spent = { calls: 0, proposals: 0, tokens: 0 };
  const asked: string[] = [];
  const faults: unknown[] = [];

  async function call(role: Role, messages: Messages): Promise<[number, unknown]> {
    const proposes = role === "proposer";
    if (spent.calls >= allowance.calls || (proposes && spent.proposals >= allowance.proposals)) return [402, REFUSAL];
    spent.calls++;
    if (proposes) spent.proposals++;
    // A proposer that is asked the same thing again samples afresh.
    const request = JSON.stringify(messages);
    const times = asked.filter((earlier) => earlier === request).length;
    asked.push(request);
    const completion = await complete(role, messages, proposes ? seedFrom(`${seed} ${times} ${request}`) : undefined);
    spent.tokens += completion.usage.prompt_tokens + completion.usage.completion_tokens;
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
    spent,
    /** Throws if the model failed during the run, since that must not pass for the tool's result. */
    close(): void {
      server.close().closeAllConnections();
      if (faults.length > 0) throw faults[0];
    },
  };
}
