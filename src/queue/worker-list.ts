import { sum } from "simple-statistics";
import type { Digest } from "../domain/digest.ts";
import { plural } from "../domain/words.ts";
import type { Ledger } from "../store/ledger.ts";
import type { PostedBudget, WorkerStatus } from "./redis.ts";

/** A run's workers as its driver has seen them, by session. It charges the ledger for what they spend. */
export class WorkerList {
  /** A status may be what a dead worker left behind, so only one that has changed `serves` the run. */
  readonly #known = new Map<string, WorkerStatus & { heardAt: number; serves: boolean }>();

  constructor(
    private readonly requirements: Digest,
    private readonly ledger: Ledger,
    private readonly say: (line: string) => void,
  ) {}

  get slots(): number {
    return sum(this.#serving().map(({ slots }) => slots));
  }

  /** The ids of the jobs that they run. */
  get jobs(): Set<string> {
    return new Set([...this.#known.values()].flatMap(({ jobs }) => jobs));
  }

  /** Why no worker will do, once there are some and every one has refused. */
  get refusals(): string[] {
    const serving = this.#serving();
    return serving.every(({ refusal }) => refusal) ? serving.map(({ name, refusal }) => `${name}: ${refusal}`) : [];
  }

  get budget(): PostedBudget {
    const { ledger } = this;
    const charged = Object.fromEntries([...this.#known.keys()].map((id) => [id, ledger.chargedTo(id)]));
    return { at: Date.now(), left: ledger.capped ? ledger.usdLeft() : null, charged };
  }

  /** `spent` is a running total, so reading one twice charges it once. */
  async update(statuses: Map<string, WorkerStatus>, now: number): Promise<void> {
    for (const [id, status] of statuses) {
      const last = this.#known.get(id);
      // A restarted Redis can bring back an older status.
      if (last && status.beat <= last.beat) continue;
      const { name, slots, refusal, requirements } = status;
      const serves = Boolean(last) && requirements === this.requirements;
      const before = last?.serves ? last : undefined;
      this.#known.set(id, { ...status, heardAt: now, serves });
      if (serves && refusal && refusal !== before?.refusal) this.say(`Worker ${name} is refused. ${refusal}`);
      if (serves && slots > 0 && !before?.slots) this.say(`Worker ${name} joined with ${plural(slots, "slot")}.`);
    }
    await Promise.all([...this.#known].map(([id, { spent }]) => this.ledger.chargeWorker(id, spent)));
  }

  /** Forgets the workers that have left, or were last heard before this time. Gives their ids. */
  async dropSilent(since: number): Promise<string[]> {
    const dropped = [...this.#known].filter(([, { gone, heardAt }]) => gone || heardAt < since);
    for (const [id, { name, gone, serves, refusal }] of dropped) {
      if (serves && !refusal) this.say(`Worker ${name} ${gone ? "left" : "went silent"}.`);
      await this.chargeInterrupted([id]);
      this.#known.delete(id);
    }
    return dropped.map(([id]) => id);
  }

  /** Charges the requests that workers had under way, since what they cost will not be heard. */
  async chargeInterrupted(ids = [...this.#known.keys()]): Promise<void> {
    for (const id of ids) {
      const { spent = 0, reserved = 0 } = this.#known.get(id) ?? {};
      await this.ledger.chargeWorker(id, spent + reserved, { interrupted: true });
    }
  }

  #serving(): WorkerStatus[] {
    return [...this.#known.values()].filter(({ serves }) => serves);
  }
}
