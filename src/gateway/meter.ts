import type { Cap, Caps } from "../domain/budget.ts";
import { type Tokens, totalTokens, type Usage } from "../domain/model.ts";

/** What one request adds to a trial. */
export interface Turn {
  tokens: Tokens;
  usd?: number;
  /** The provider gave no final usage. The tokens are an estimate and the dollars the worst case, and neither is recorded. */
  guessed: boolean;
}

/** A trial's own usage, against its caps. Attempts that the provider failed are no part of it. */
export class Meter {
  readonly #tokens: Tokens = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, thinking: 0 };
  #usd = 0;
  #turns = 0;
  #priced = true;
  #guessed = false;

  constructor(private readonly caps: Caps) {}

  add({ tokens, usd, guessed }: Turn): void {
    for (const kind of Object.keys(this.#tokens) as (keyof Tokens)[]) this.#tokens[kind] += tokens[kind];
    this.#usd += usd ?? 0;
    this.#turns += 1;
    this.#priced &&= usd !== undefined;
    this.#guessed ||= guessed;
  }

  /** The cap that the trial has gone past. A guess can refuse the next request, but cannot show this. */
  exceeded(): Cap | undefined {
    return this.#guessed ? undefined : this.#find(0, (used, cap) => used > cap);
  }

  /** The cap that leaves no room for one more request, beside those that are under way. */
  reached(underWay: number): Cap | undefined {
    return this.#find(underWay, (used, cap) => used >= cap);
  }

  get usage(): Usage {
    if (this.#turns === 0) return {};
    if (this.#guessed) return { turns: this.#turns };
    return { ...(this.#priced && { usd: this.#usd }), tokens: { ...this.#tokens }, turns: this.#turns };
  }

  #find(underWay: number, over: (used: number, cap: number) => boolean): Cap | undefined {
    const used = { usd: this.#usd, tokens: totalTokens(this.#tokens), turns: this.#turns + underWay };
    return (["usd", "tokens", "turns"] as const).find((cap) => over(used[cap], this.caps[cap] ?? Infinity));
  }
}
