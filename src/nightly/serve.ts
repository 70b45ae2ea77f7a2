import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Cron } from "croner";
import type { Logger } from "pino";
import { describeRecheck, type RunOptions, type RunResult } from "../commands/run.ts";
import { messageOf, UserError } from "../domain/errors.ts";
import type { RunEvent } from "../domain/progress.ts";
import type { Host, Project } from "../domain/project.ts";
import { describeProof } from "../domain/verdict-words.ts";
import { openNetwork } from "../gateway/network.ts";
import { scheduledRun } from "./scheduled.ts";

export interface ServeOptions extends RunOptions {
  cron: string;
  timezone?: string;
  webhook?: string;
  /** Stop after this many scheduled runs. */
  ticks?: number;
  signal: AbortSignal;
}

interface Service {
  log: Logger;
  /** Reads evolve.yaml afresh, so that an edit needs no restart. */
  project(): Promise<Project>;
  host(project?: Project): Promise<Host & { close(): Promise<void> }>;
}

/** Makes a scheduled run at each tick until it is told to stop. A failed run is reported, and the service goes on. */
export async function serve(service: Service, options: ServeOptions): Promise<{ ticks: number; failures: number }> {
  const { log } = service;
  const { signal, ticks: most = Number.POSITIVE_INFINITY } = options;
  const host = await service.host(await service.project());
  const { webhook = host.env.EVOLVE_WEBHOOK } = options;
  if (webhook && !(/^https?:\/\//i.test(webhook) && URL.canParse(webhook))) {
    const message = "The webhook is not an http or https URL.";
    throw new UserError({ code: "bad-webhook", message, hint: "Give its whole address." });
  }
  const schedule = cronOf(options.cron, options.timezone);
  const count = { ticks: 0, failures: 0 };
  let failed = false;
  const due = new EventTarget();
  // A tick that falls during a run has no listener, and is skipped.
  schedule.schedule(() => void due.dispatchEvent(new Event("tick")));
  try {
    while (count.ticks < most && !signal.aborted) {
      log.info({ next: schedule.nextRun() }, "waiting");
      await once(due, "tick", { signal }).catch(() => {});
      if (signal.aborted) break;
      const notices = await tick(service, options, ++count.ticks, failed);
      failed = notices.some(({ event }) => event === "failure");
      if (failed) count.failures++;
      if (webhook) for (const notice of notices) await notify(new URL(webhook), notice, host);
    }
  } finally {
    schedule.stop();
  }
  log.info(count, "stopped");
  return count;
}

export function cronOf(pattern: string, timezone?: string): Cron {
  try {
    const cron = new Cron(pattern, { timezone });
    if (!cron.nextRun()) throw new Error("it never comes");
    return cron;
  } catch (error) {
    throw badCron(`"${pattern}" is no schedule: ${messageOf(error)}`);
  }
}

const CRON_HINT = "Give minute, hour, day, month and weekday in quotes, as in --cron '0 2 * * *'.";
export const badCron = (message: string): UserError => new UserError({ code: "bad-cron", message, hint: CRON_HINT });

async function tick(
  service: Service,
  options: ServeOptions,
  number: number,
  afterFailure: boolean,
): Promise<WebhookNotice[]> {
  const log = service.log.child({ tick: number });
  try {
    const project = await service.project();
    const host = await service.host(project);
    const onEvent = (event: RunEvent): void => logEvent(log, event);
    const result = await scheduledRun(project, host, { ...options, onEvent }).finally(host.close);
    const { spent, stopped, applied, refused, waiting, idle, mined, recheck } = result;
    const generations = result.generations.map(({ id, decision, trials, record }) => ({
      id,
      decision,
      trials,
      record,
    }));
    log.info(
      {
        generations,
        spent,
        stopped,
        applied,
        refused,
        mined,
        recheck: recheck?.finding,
        memory: process.memoryUsage(),
      },
      waiting ?? idle ?? "run finished",
    );
    // A run that failed after a promotion told only of its failure.
    return noticesOf(afterFailure && waiting ? { ...result, generations: result.promotions } : result);
  } catch (error) {
    if (options.signal.aborted) return [];
    const { code = "unexpected", hint = "" } = error instanceof UserError ? error : {};
    log.error({ code, hint }, messageOf(error));
    return [{ event: "failure", code, text: `evolve could not run: ${messageOf(error)} ${hint}`.trim() }];
  }
}

function logEvent(log: Logger, event: RunEvent): void {
  if (event.type === "note") log.info(event.text);
  if (event.type === "stage") log.info({ generation: event.generation }, event.name);
  if (event.type !== "trial-finished") return;
  const { arm, task, outcome, usage, seconds } = event.result;
  log.info({ arm, task, outcome: { ...outcome, checks: undefined }, usd: usage.usd, seconds }, "trial finished");
}

function noticesOf({ generations, applied, recheck, simulated }: RunResult): WebhookNotice[] {
  if (recheck && recheck.finding !== "holds")
    return [{ event: "recheck", finding: recheck.finding, text: describeRecheck(recheck) }];
  return generations.flatMap(({ id, record, verdict, declined }) => {
    if (verdict?.decision !== "promote" || declined) return [];
    const fate = applied.includes(id) ? "It was applied." : "It awaits review.";
    const text = `evolve promoted generation ${id}. ${describeProof(verdict)} ${fate}${simulated ? " The model was simulated." : ""}`;
    const { gain, tally } = verdict;
    return { event: "promotion", decision: "promote", generation: id, record, gain, tally, simulated, text };
  });
}

/** `text` is what a chat service shows. */
type WebhookNotice = { event: "promotion" | "recheck" | "failure"; text: string } & Record<string, unknown>;

const ATTEMPTS = 3;
const TIMEOUT_MS = 10_000;

/** Posts one notice as JSON. A webhook that is down is logged, without its address, which is a secret. */
async function notify(url: URL, notice: WebhookNotice, host: Host): Promise<void> {
  // Slack reads <...> as a link or a mention.
  const text = notice.text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  const body = host.redact(JSON.stringify({ ...notice, text }));
  const network = openNetwork(host.env);
  const post = async (): Promise<void> => {
    const headers = { "content-type": "application/json" };
    const signal = AbortSignal.timeout(TIMEOUT_MS);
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
