import type { Digest } from "../domain/digest.ts";
import { plural } from "../domain/words.ts";
import type { Seat } from "./wire.ts";

interface Watched {
  seat: Seat;
  heardAt: number;
  /** Its beat has been seen to change. A seat may be what a dead worker left behind. */
  stirred: boolean;
}

/** The workers of a run, as the driver has seen them. A seat that Redis forgets stands until its lease ends. */
export class Roster {
  readonly #watched = new Map<string, Watched>();
  #now = 0;

  constructor(
    private readonly terms: Digest,
    private readonly leaseMs: number,
    private readonly say: (line: string) => void,
  ) {}

  get seats(): [id: string, seat: Seat][] {
    return [...this.#watched].map(([id, { seat }]) => [id, seat]);
  }

  get slots(): number {
    return this.#present().reduce((total, { slots }) => total + slots, 0);
  }

  /** Why no worker will do, once there are some and every one has refused. */
  get refusals(): string[] {
    const present = this.#present();
    return present.every(({ refusal }) => refusal) ? present.map(({ name, refusal }) => `${name}: ${refusal}`) : [];
  }

  isLost(id: string): boolean {
    const watched = this.#watched.get(id);
    return !watched || watched.seat.gone || this.#now - watched.heardAt > this.leaseMs;
  }

  update(seats: Map<string, Seat>, now: number): void {
    this.#now = now;
    for (const [id, seat] of seats) {
      const last = this.#watched.get(id);
      // A restarted Redis can bring back an older seat.
      if (last && seat.beat <= last.seat.beat) continue;
      this.#watched.set(id, { seat, heardAt: now, stirred: Boolean(last) });
      if (last && !seat.gone && seat.terms === this.terms) this.#announce(seat, last.stirred ? last.seat : undefined);
    }
  }

  forget(id: string): void {
    const watched = this.#watched.get(id);
    this.#watched.delete(id);
    if (!watched?.stirred || watched.seat.terms !== this.terms || watched.seat.refusal) return;
    this.say(`Worker ${watched.seat.name} ${watched.seat.gone ? "left" : "went silent"}.`);
  }

  #announce({ name, slots, refusal }: Seat, before?: Seat): void {
    if (refusal && refusal !== before?.refusal) this.say(`Worker ${name} is refused. ${refusal}`);
    if (slots > 0 && !before?.slots) this.say(`Worker ${name} joined with ${plural(slots, "slot")}.`);
  }

  #present(): Seat[] {
    return [...this.#watched]
      .filter(([id, { seat, stirred }]) => stirred && seat.terms === this.terms && !this.isLost(id))
      .map(([, { seat }]) => seat);
  }
}
