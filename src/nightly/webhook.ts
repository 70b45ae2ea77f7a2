import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, UserError } from "../domain/errors.ts";
import type { Host } from "../domain/project.ts";
import { openNetwork } from "../gateway/network.ts";

/** `text` is what a chat service shows. */
export type Notice = { event: "promotion" | "recheck" | "failure"; text: string } & Record<string, unknown>;

const ATTEMPTS = 3;
const PATIENCE_MS = 10_000;

export function webhookOf(url: string | undefined): URL | undefined {
  if (!url) return undefined;
  if (/^https?:\/\//i.test(url) && URL.canParse(url)) return new URL(url);
  throw new UserError({
    code: "bad-webhook",
    message: "The webhook is not an http or https URL.",
    hint: "Give its whole address.",
  });
}

/** Posts one notice as JSON. A webhook that is down is logged, without its address, which is a secret. */
export async function notify(url: URL, notice: Notice, host: Host): Promise<void> {
  // Slack reads <...> as a link or a mention.
  const text = notice.text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  const body = host.redact(JSON.stringify({ ...notice, text }));
  const network = openNetwork(host.env);
  const post = async (): Promise<void> => {
    const headers = { "content-type": "application/json" };
    const signal = AbortSignal.timeout(PATIENCE_MS);
    const response = await network.request(url, { method: "POST", headers, body, signal });
    await response.body.dump();
    if (response.statusCode >= 300) throw new Error(`It answered ${response.statusCode}.`);
  };
  for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
    const problem = await post().then(() => undefined, messageOf);
    if (!problem) break;
    host.log.warn({ attempt, problem }, "the webhook failed");
    if (attempt < ATTEMPTS) await sleep(1000 * attempt);
  }
  await network.close();
}
