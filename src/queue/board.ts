import type { Queue, Worker } from "bullmq";
import type { ChainableCommander, Redis } from "ioredis";
import type { z } from "zod";
import { messageOf, UserError } from "../domain/errors.ts";
import type { Host } from "../domain/project.ts";
import { DAY } from "../domain/time.ts";
import { optional } from "../store/optional.ts";
import { unlessAborted } from "./waiting.ts";
import {
  type Books,
  booksSchema,
  type Notice,
  noticeSchema,
  type Seat,
  seatSchema,
  type Tab,
  tabSchema,
} from "./wire.ts";

const PREFIX = "evolve";
const NOTICES = `${PREFIX}:notices`;
/** The one field among a home's tabs that is not a seat's. */
const BOOKS = "books";
const KEPT_MS = 30 * DAY;
const RECONNECT_MS = 500;
const FIRST_ANSWER_MS = 20_000;

export interface Accounts {
  books?: Books;
  tabs: Map<string, Tab>;
}

/** Connects to Redis, or says why not. From then on a call waits for as long as Redis is away. */
export async function openBoard(url: string, log: Host["log"], say: (line: string) => void): Promise<Board> {
  const address = addressOf(url);
  const bullmq = await optional("bullmq", "--queue", import("bullmq"));
  const { Redis } = await optional("ioredis", "--queue", import("ioredis"));
  const redis = new Redis(url, { lazyConnect: true, maxRetriesPerRequest: null, retryStrategy: () => RECONNECT_MS });
  let cause: string | undefined;
  // The error itself carries the command that failed, which may hold the password.
  const onError = (error: Error): void => {
    cause = messageOf(error) || String((error as NodeJS.ErrnoException).code);
    log.debug(`Queue: ${cause}`);
  };
  redis.on("error", onError);
  try {
    const answered = redis.connect().then(() => redis.hlen(NOTICES));
    await unlessAborted(answered, AbortSignal.timeout(FIRST_ANSWER_MS));
  } catch (error) {
    redis.disconnect();
    throw new UserError({
      code: "queue-unreachable",
      message: `Could not use the queue ${address}: ${cause ?? messageOf(error)}`,
      hint: "Check that Redis runs there, and the password. TLS needs rediss://, and NODE_EXTRA_CA_CERTS for a private authority.",
    });
  }
  const onLoss = (): void => {
    say(`Lost the queue ${address}. Waiting for it.`);
    redis.once("ready", () => {
      say("The queue is back.");
      redis.once("reconnecting", onLoss);
    });
  };
  redis.once("reconnecting", onLoss);
  return new Board(address, redis, bullmq, onError);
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

export type { Board };

/** What Redis holds: a notice from each home's driver and, for each home, a line of batches, seats and tabs. */
class Board {
  constructor(
    readonly address: string,
    private readonly redis: Redis,
    private readonly bullmq: typeof import("bullmq"),
    private readonly onError: (error: Error) => void,
  ) {}

  line(home: string): Queue {
    const defaultJobOptions = { removeOnComplete: true, removeOnFail: true };
    const options = { connection: this.redis, prefix: PREFIX, defaultJobOptions };
    return new this.bullmq.Queue(`line-${home}`, options).on("error", this.onError);
  }

  /** Takes one job at a time. A job is done once a seat lists it: from then on the seat's beat vouches for it. */
  serveLine(home: string, take: (id: string, data: unknown) => Promise<void>): Worker {
    const options = { connection: this.redis, prefix: PREFIX, maxStalledCount: 0, runRetryDelay: RECONNECT_MS };
    const worker = new this.bullmq.Worker(`line-${home}`, ({ id, data }) => take(String(id), data), options);
    return worker.on("error", this.onError);
  }

  async notices(): Promise<Map<string, Notice>> {
    return parsed(await this.redis.hgetall(NOTICES), noticeSchema);
  }

  async post(home: string, notice: Notice): Promise<void> {
    await this.redis.hset(NOTICES, home, JSON.stringify(notice));
  }

  async pruneNotices(): Promise<void> {
    const old = [...(await this.notices())].filter(([, { at }]) => at < Date.now() - KEPT_MS);
    if (old.length > 0) await this.redis.hdel(NOTICES, ...old.map(([home]) => home));
  }

  /** The tabs are as new as the seats, so no result is seen before its cost. */
  async read(home: string): Promise<Accounts & { seats: Map<string, Seat> }> {
    const [seats, tabs] = await all(this.redis.multi().hgetall(seatsKey(home)).hgetall(tabsKey(home)));
    return { seats: parsed(seats, seatSchema), ...accountsOf(tabs) };
  }

  async writeSeat(home: string, id: string, seat: Seat, tab: Tab): Promise<void> {
    await all(set(set(this.redis.multi(), tabsKey(home), id, tab), seatsKey(home), id, seat));
  }

  /** Of two workers that do this at once, at least one sees the other's tab. */
  async writeTab(home: string, id: string, tab: Tab): Promise<Accounts> {
    return accountsOf((await all(set(this.redis.multi(), tabsKey(home), id, tab).hgetall(tabsKey(home)))).at(-1));
  }

  async writeBooks(home: string, books: Books): Promise<void> {
    await all(set(this.redis.multi(), tabsKey(home), BOOKS, books));
  }

  async removeSeat(home: string, id: string): Promise<void> {
    await all(this.redis.multi().hdel(seatsKey(home), id).hdel(tabsKey(home), id));
  }

  close(): void {
    this.redis.disconnect();
  }
}

const seatsKey = (home: string): string => `${PREFIX}:seats:${home}`;
const tabsKey = (home: string): string => `${PREFIX}:tabs:${home}`;

const set = (commands: ChainableCommander, key: string, field: string, value: object): ChainableCommander =>
  commands.hset(key, field, JSON.stringify(value)).pexpire(key, KEPT_MS);

async function all(commands: ChainableCommander): Promise<unknown[]> {
  return ((await commands.exec()) ?? []).map(([error, reply]) => {
    if (error) throw error;
    return reply;
  });
}

const accountsOf = (hash: unknown): Accounts => ({
  books: parsed(hash, booksSchema).get(BOOKS),
  tabs: parsed(hash, tabSchema),
});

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
