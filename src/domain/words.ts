import type { Interval } from "./verdict.ts";

export const plural = (count: number, noun: string): string =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const dollars = (usd: number): string => `$${usd.toFixed(usd > 0 && usd < 0.1 ? 3 : 2)}`;

/** A difference in score, in points out of 100. */
export const points = (score: number): string => `${score < -0.005 ? "-" : "+"}${Math.abs(100 * score).toFixed(0)}`;

export const describeGain = ({ estimate, low, high }: Interval): string =>
  `${points(estimate)} points (${points(low)} to ${points(high)})`;

export function duration(seconds: number): string {
  if (seconds < 90) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** The first few of a list that may be long. */
export function some(items: readonly string[], most = 5): string {
  return items.slice(0, most).join(", ") + (items.length > most ? ` and ${items.length - most} more` : "");
}

/** A regular expression that matches just this text. */
export const literalRegex = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** One word of a shell command. */
export const shellWord = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

/** The start and the end of a text that may be long. */
export function clip(text: string, characters: number): string {
  if (text.length <= characters) return text;
  const half = Math.floor(characters / 2);
  return `${text.slice(0, half)} […] ${text.slice(-half)}`.toWellFormed();
}

/** What is left to compare of a passage that a model copied, since it may change the case, spacing and punctuation. */
export const lettersOf = (text: string): string =>
  text
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, "");

/** Ends the last line, if there is one and it has no end. */
export const withLineEnd = (text: string, end = "\n"): string => text.replace(/(?<=[^\n])$/, end);

/** Text from agents and files must not steer the terminal or reorder what a reviewer reads. */
export function printable(text: string): string {
  return text
    .replaceAll("\r\n", "\n")
    .replace(/[^\P{Cc}\n\t]|\p{Bidi_Control}/gu, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
