import { WRONG_ANSWER } from "../domain/check.ts";
import { listOf } from "../domain/check-kinds.ts";
import { clip } from "../domain/words.ts";
import { type CheckGrader, passUnless } from "./attempt.ts";
import { withPlainLineEnds } from "./expectations.ts";

export const checkAnswer: CheckGrader<"answer"> = async (check, { answer }) => {
  const plain = (text: string): string => {
    const trimmed = withPlainLineEnds(text).normalize().trim();
    return check.ignoreCase ? trimmed.toLowerCase() : trimmed;
  };
  const accepted = listOf(check.answer);
  if (accepted.map(plain).includes(plain(answer))) return passUnless("answer", []);
  const got = clip(answer.trim(), 400);
  const message = `The answer is "${got}"; expected "${accepted.join('" or "')}".`;
  return passUnless("answer", [{ kind: WRONG_ANSWER, expected: accepted[0], got, message }]);
};
