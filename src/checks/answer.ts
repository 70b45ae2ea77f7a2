import { listOf } from "../domain/check-kinds.ts";
import { describeMismatch } from "../domain/mismatch.ts";
import { withPlainLineEnds } from "./expectations.ts";
import { type Grader, passUnless } from "./grader.ts";

export const checkAnswer: Grader<"answer"> = async (check, { answer }) => {
  const plain = (text: string): string => {
    const trimmed = withPlainLineEnds(text).normalize().trim();
    return check.ignoreCase ? trimmed.toLowerCase() : trimmed;
  };
  const accepted = listOf(check.answer);
  if (accepted.map(plain).includes(plain(answer))) return passUnless("answer", []);
  // A right answer inside a sentence needs another fix than a wrong one, so the two read differently.
  const padded = accepted.some((text) => wordsOf(plain(answer)).includes(wordsOf(plain(text))));
  return passUnless("answer", [describeMismatch({ answer, accepted, padded })]);
};

/** With a space on each side, so that "4" is not found in "45". */
const wordsOf = (text: string): string => ` ${text.replace(/(?:[\s"'`*]|[.,:;!?](?!\d))+/g, " ").trim()} `;
