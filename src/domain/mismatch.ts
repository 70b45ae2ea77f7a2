import { clip } from "./words.ts";

/** What an `answer` check reports. The evidence reads it back, to tell an answer of the wrong form from a wrong one. */
export interface Mismatch {
  answer: string;
  accepted: string[];
  /** The right answer is there, among other words. */
  padded: boolean;
}

const ALONE = " alone, with no other words";
const OR = '" or "';
const REPORT = new RegExp(`^The answer is "(.*)"; expected "(.*)"(${ALONE})?\\.$`, "s");

export const describeMismatch = ({ answer, accepted, padded }: Mismatch): string =>
  `The answer is "${clip(answer.trim(), 400)}"; expected "${accepted.join(OR)}"${padded ? ALONE : ""}.`;

export function mismatchIn(feedback: string): Mismatch | undefined {
  const [, answer = "", expected, alone] = REPORT.exec(feedback) ?? [];
  return expected === undefined ? undefined : { answer, accepted: expected.split(OR), padded: Boolean(alone) };
}
