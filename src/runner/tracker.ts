import { rm } from "node:fs/promises";
import { isDeepStrictEqual } from "node:util";
import type { Logger } from "pino";
import { type Leaning, type OnEvent, type Progress, progressSchema, type RunEvent } from "../domain/progress.ts";
import { readStored } from "../store/documents.ts";
import { replaceFile } from "../store/durable.ts";
import { layoutOf } from "../store/layout.ts";

export interface TrackerParts {
  home: string;
  budget: Progress["budget"];
  spent(): Progress["spent"];
  onEvent: OnEvent;
  log: Logger;
}

interface Stage {
  generation?: string;
  name: string;
  startedAt: number;
  finished: number;
  left?: number;
  endsAt?: string;
  leaning?: Leaning;
}

/** Money is spent between events too, and the file is written no more often than this. */
const BEAT_MS = 500;

/** Passes a run's events on, and sums them up as `progress` events and in progress.json. */
export class Tracker {
  readonly #parts: TrackerParts;
  readonly #inFlight = new Set<string>();
  readonly #beat = setInterval(() => this.#save(), BEAT_MS).unref();
  #stage: Stage | undefined;
  #saved: Progress | undefined;
  #writing = Promise.resolve();

  constructor(parts: TrackerParts) {
    this.#parts = parts;
  }

  readonly onEvent: OnEvent = (event) => {
    this.#take(event);
    this.#parts.onEvent(event);
    this.#tell();
  };

  async close(): Promise<void> {
    clearInterval(this.#beat);
    if (!this.#stage) return;
    this.#stage = undefined;
    this.#parts.onEvent({ type: "progress", progress: undefined });
    await this.#writing;
    await clearProgress(this.#parts.home);
  }

  #take(event: RunEvent): void {
    const stage = this.#stage;
    if (event.type === "stage") {
      const { name, trials: left, generation = stage?.generation } = event;
      this.#stage = { generation, name, left, startedAt: Date.now(), finished: 0 };
    }
    if (event.type === "trial-started") this.#inFlight.add(event.job.id);
    if (event.type === "trial-finished") this.#inFlight.delete(event.result.id);
    if (!stage) return;
    if (event.type === "trial-finished" && event.result.outcome.kind === "scored") {
      stage.finished++;
      if (stage.left !== undefined) this.#expect(stage, stage.left - 1);
    }
    if (event.type === "leaning") {
      stage.leaning = event.leaning;
      this.#expect(stage, event.leaning.phase === "done" ? 0 : event.moreTrials);
    }
  }

  #expect(stage: Stage, trials: number): void {
    const affordable = this.#parts.budget.trials - this.#parts.spent().trials + this.#inFlight.size;
    stage.left = Math.max(0, Math.min(trials, affordable));
    if (stage.finished === 0) return;
    const pace = (Date.now() - stage.startedAt) / stage.finished;
    stage.endsAt = new Date(Date.now() + pace * stage.left).toISOString();
  }

  #tell(): Progress | undefined {
    if (!this.#stage) return undefined;
    const { generation, name, finished, left, endsAt, leaning } = this.#stage;
    const { budget, spent, onEvent } = this.#parts;
    const { usd, trials } = spent();
    const progress: Progress = {
      ...{ schemaVersion: 1, pid: process.pid, generation, stage: name, endsAt, leaning },
      trials: { finished, inFlight: this.#inFlight.size, left },
      spent: { usd, trials },
      budget: { usd: budget.usd, trials: budget.trials },
    };
    onEvent({ type: "progress", progress });
    return progress;
  }

  #save(): void {
    const progress = this.#tell();
    if (!progress || isDeepStrictEqual(progress, this.#saved)) return;
    this.#saved = progress;
    const { home, log } = this.#parts;
    this.#writing = this.#writing
      .then(() => writeProgress(home, progress))
      .catch((err: unknown) => log.debug({ err }, "progress was not written"));
  }
}

export const writeProgress = (home: string, progress: Progress): Promise<void> =>
  replaceFile(layoutOf(home).progress, `${JSON.stringify(progress)}\n`, 0o600);

export const clearProgress = (home: string): Promise<void> => rm(layoutOf(home).progress, { force: true });

/** What the process `pid` last wrote. A killed run leaves its file behind. */
export async function readProgress(home: string, pid: number): Promise<Progress | undefined> {
  const progress = await readStored(layoutOf(home).progress, progressSchema);
  return progress?.pid === pid ? progress : undefined;
}
