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
  return passUnless("answer", [`The answer is "${clip(answer.trim(), 400)}"; expected "${accepted.join('" or "')}".`]);
};
