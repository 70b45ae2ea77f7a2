import { PADDED_ANSWER, WRONG_ANSWER } from "../domain/check.ts";
import { listOf } from "../domain/check-kinds.ts";
import { clip } from "../domain/words.ts";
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
  const got = clip(answer.trim(), 400);
  const message = `The answer is "${got}"; expected "${accepted.join('" or "')}"${padded ? " alone, with no other words" : ""}.`;
  return passUnless("answer", [{ kind: padded ? PADDED_ANSWER : WRONG_ANSWER, expected: accepted[0], got, message }]);
};

/** With a space on each side, so that "4" is not found in "45". */
const wordsOf = (text: string): string => ` ${text.replace(/(?:[\s"'`*]|[.,:;!?](?!\d))+/g, " ").trim()} `;
