import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { buffer } from "node:stream/consumers";
import type { Job } from "./job.ts";

const DAY_MS = 86_400_000;

/** The gateway waits for the provider and retries, and the trial's time cap is the only deadline. */
export const clientOptions = ({ key }: Job) => ({ apiKey: key, maxRetries: 0, timeout: DAY_MS, fetch: plainFetch });

/** Node's own fetch gives up on an answer after five minutes, which a local model may well take. */
async function plainFetch(url: string | URL | Request, init: RequestInit = {}): Promise<Response> {
  const headers = Object.fromEntries(new Headers(init.headers));
  const sent = request(String(url), { method: init.method, headers, agent: false }).end(init.body);
  const [answer] = (await once(sent, "response")) as [IncomingMessage];
  const type = answer.headers["content-type"] ?? "application/json";
  return new Response(await buffer(answer), { status: answer.statusCode, headers: { "content-type": type } });
}
