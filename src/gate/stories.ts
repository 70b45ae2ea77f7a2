import { FIXED_RATE, liftedUntil } from "./gains.ts";
import { type Belief, expected, RATES } from "./rates.ts";

/** What a candidate can do to one task. */
export const MOVES = ["keep", "lift", "fix", "break"] as const;
export type Move = (typeof MOVES)[number];

/** One kind of candidate. */
export interface Story {
  /** The chance that it makes each of the moves on a task. */
  shares: number[];
  /** Whether the moves add up to the target gain, or to none. */
  gains: boolean;
  /** Its chance among the stories on its side. */
  weight: number;
}

export interface Stories {
  /** Where each move takes each of the rates. */
  moves: Record<Move, number[]>;
  stories: Story[];
}

const FIXED = RATES.map((rate) => Math.max(rate, FIXED_RATE));
const BROKEN = RATES.map((rate) => Math.min(rate, 1 - FIXED_RATE));

/** The kinds of good and useless candidate that this corpus allows. Nothing if it has no room for `gain`. */
export function storiesOf(gain: number, corpus: Belief): Stories | undefined {
  const worth = (moved: number[]) => Math.abs(expected(corpus, moved) - expected(corpus));
  const [up, down] = [worth(FIXED), worth(BROKEN)];
  if (up < gain) return undefined;

  /** Breaks tasks worth `lost`, as far as there is room, and fixes others worth `net` more. */
  const trade = (net: number, lost: number) => {
    const broken = Math.min(lost, (1 - net / up) / (1 / up + 1 / down));
    const [fix, spoil] = [(net + broken) / up, broken / down];
    return [Math.max(0, 1 - fix - spoil), 0, fix, spoil];
  };
  return {
    moves: {
      keep: RATES,
      lift: liftedUntil(RATES, (lifted) => expected(corpus, lifted) - expected(corpus) >= gain),
      fix: FIXED,
      break: BROKEN,
    },
    stories: [
      { gains: true, weight: 0.45, shares: [0, 1, 0, 0] },
      { gains: true, weight: 0.45, shares: trade(gain, 0) },
      { gains: true, weight: 0.1, shares: trade(gain, gain / 2) },
      { gains: false, weight: 0.8, shares: trade(0, 0) },
      { gains: false, weight: 0.2, shares: trade(0, gain / 2) },
    ],
  };
}
