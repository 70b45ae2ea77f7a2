// What Redis holds. Each home has a BullMQ queue of jobs, and beside it a driver's announcement, its budget and its
// workers' statuses. Those three are their senders' whole state, sent again and again, so Redis may forget them.
import { createRequire } from "node:module";
import type { Processor, WorkerOptions } from "bullmq";
import { z } from "zod";
import { digestSchema } from "../domain/digest.ts";
import { messageOf, UserError } from "../domain/errors.ts";
import type { Host } from "../domain/project.ts";
import { DAY } from "../domain/time.ts";
import { unlessAborted } from "./waiting.ts";

export const VERSION: string = createRequire(import.meta.url)("skill-evolve/package.json").version;

/** A job's data: the trials of one block, in order. The digests lead to the store. */
export const ticketsSchema = z.array(
  z.object({ id: z.string(), task: digestSchema, arm: digestSchema, rest: digestSchema }),
);
export type Ticket = z.infer<typeof ticketsSchema>[number];

/** A job's progress and its return value: the digest of each finished trial's result. The store has a copy. */
export const reportSchema = z.object({
  session: z.string(),
  worker: z.string(),
  results: z.record(z.string(), digestSchema),
});
export type JobReport = z.infer<typeof reportSchema>;

/** A trial that takes down this many workers may be the cause. */
export const MOST_STALLS = 4;

const announcementSchema = z.object({
  version: z.string(),
  store: z.string(),
  requirements: digestSchema,
  leaseMs: z.number().positive(),
  at: z.number(),
  closed: z.boolean(),
  /** The ids of running jobs that are to stop. */
  cancel: z.array(z.string()),
});
export type Announcement = z.infer<typeof announcementSchema>;

const usd = z.number().nonnegative();

/** The dollars left once each session's spending has been charged this far. No cap is `null`. */
const budgetSchema = z.object({ at: z.number(), left: usd.nullable(), charged: z.record(z.string(), usd) });
export type PostedBudget = z.infer<typeof budgetSchema>;

/** A worker's part in one run. It has no slots until it has found that it meets the requirements. */
const statusSchema = z.object({
  name: z.string(),
  beat: z.int(),
  requirements: digestSchema,
  slots: z.int().nonnegative(),
  refusal: z.string().optional(),
  gone: z.boolean(),
  jobs: z.array(z.string()),
  spent: usd,
  /** The most that its requests under way can cost. */
  reserved: usd,
});
export type WorkerStatus = z.infer<typeof statusSchema>;

export interface RunStatus {
  budget?: PostedBudget;
  /** By session. */
  workers: Map<string, WorkerStatus>;
}

const PREFIX = "evolve";
const RUNS = `${PREFIX}:runs`;
const workersKey = (home: string): string => `${PREFIX}:workers:${home}`;
const budgetKey = (home: string): string => `${PREFIX}:budget:${home}`;
const KEPT_MS = 30 * DAY;
const RECONNECT_MS = 500;
const FIRST_ANSWER_MS = 20_000;

export type QueueServer = Awaited<ReturnType<typeof connect>>;

/** Connects to Redis, or says why not. From then on a call waits for as long as Redis is away. */
export async function connect(url: string, log: Host["log"], say: (line: string) => void) {
  const address = addressOf(url);
  const { Redis, ...bullmq } = await import("./clients.ts");
  const redis = new Redis(url, { lazyConnect: true, maxRetriesPerRequest: null, retryStrategy: () => RECONNECT_MS });
  const announcements = async () => parsed(await redis.hgetall(RUNS), announcementSchema);
  let cause: string | undefined;
  // The error itself carries the command that failed, which may hold the password.
  const onError = (error: Error): void => {
    cause = messageOf(error) || String((error as NodeJS.ErrnoException).code);
    log.debug(`Queue: ${cause}`);
  };
  redis.on("error", onError);
  const prune = async (): Promise<void> => {
    for (const [home, { at }] of await announcements()) if (at < Date.now() - KEPT_MS) await redis.hdel(RUNS, home);
  };
  await unlessAborted(redis.connect().then(prune), AbortSignal.timeout(FIRST_ANSWER_MS)).catch((error) => {
    redis.disconnect();
    throw new UserError({
      code: "queue-unreachable",
      message: `Could not use the queue ${address}: ${cause ?? messageOf(error)}`,
      hint: "Check that Redis runs there, and the password. TLS needs rediss://, and NODE_EXTRA_CA_CERTS for a private authority.",
    });
  });
  const onLoss = (): void => {
    say(`Lost the queue ${address}. Waiting for it.`);
    redis.once("ready", () => {
      say("The queue is back.");
      redis.once("reconnecting", onLoss);
    });
  };
  redis.once("reconnecting", onLoss);

  const shared = { connection: redis, prefix: PREFIX };
  return {
    address,
    WaitingError: bullmq.WaitingError,
    queue: (home: string) => new bullmq.Queue(`jobs-${home}`, shared).on("error", onError),
    worker: (home: string, processor: Processor, options: Omit<WorkerOptions, "connection">) =>
      new bullmq.Worker(`jobs-${home}`, processor, { ...shared, runRetryDelay: RECONNECT_MS, ...options }).on(
        "error",
        onError,
      ),
    announcements,
    announce: (home: string, announcement: Announcement) => redis.hset(RUNS, home, JSON.stringify(announcement)),
    /** Writes a session's own status, if given, and reads in the same step. So of two writers, one sees the other. */
    async exchange(home: string, own?: { session: string; status: WorkerStatus }): Promise<RunStatus> {
      const key = workersKey(home);
      const commands = redis.multi();
      if (own) commands.hset(key, own.session, JSON.stringify(own.status)).pexpire(key, KEPT_MS);
      const replies = (await commands.get(budgetKey(home)).hgetall(key).exec()) ?? [];
      for (const [error] of replies) if (error) throw error;
      const [budget, workers] = replies.slice(-2).map(([, reply]) => reply);
      return { budget: parsed({ budget }, budgetSchema).get("budget"), workers: parsed(workers, statusSchema) };
    },
    removeStatus: (home: string, session: string) => redis.hdel(workersKey(home), session),
    /** Makes an empty budget, which offers no money, if there is none. Gives whether it did. */
    createBudget: (home: string) => redis.set(budgetKey(home), "", "PX", KEPT_MS, "NX"),
    /** Gives nothing, and does nothing, if Redis has been emptied since `createBudget`. */
    updateBudget: (home: string, budget: PostedBudget) =>
      redis.set(budgetKey(home), JSON.stringify(budget), "PX", KEPT_MS, "XX"),
    close: () => redis.disconnect(),
  };
}

/** Without the user and the password. */
function addressOf(url: string): string {
  const { protocol, host, pathname } = URL.canParse(url) ? new URL(url) : { protocol: "", host: "", pathname: "" };
  if (/^rediss?:$/.test(protocol) && host && /^\/?\d*$/.test(pathname)) return `${protocol}//${host}${pathname}`;
  throw new UserError({
    code: "bad-queue",
    message: "--queue is not the URL of a Redis server.",
    hint: "Give one such as rediss://:PASSWORD@host:6379, with any of / ? # @ % in the password percent-encoded.",
  });
}

/** The fields that fit the schema. One stray entry must not stop every run on the queue. */
function parsed<Value>(hash: unknown, schema: z.ZodType<Value>): Map<string, Value> {
  const values = new Map<string, Value>();
  for (const [field, text] of Object.entries(hash as Record<string, string>)) {
    try {
      values.set(field, schema.parse(JSON.parse(text)));
    } catch {}
  }
  return values;
}
