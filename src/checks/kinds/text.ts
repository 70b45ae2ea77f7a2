import { parsePatch } from "diff";
import { type CheckOf, WRONG_ANSWER } from "../../domain/check.ts";
import { listOf } from "../../domain/check-kinds.ts";
import { pathMatcher } from "../../domain/targets.ts";
import { clip, some } from "../../domain/words.ts";
import { type Attempt, type CheckGrader, type Problem, passUnless } from "../attempt.ts";
import { expectedOf, unmet, withPlainLineEnds } from "../expectations.ts";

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

export const checkPattern: CheckGrader<"pattern"> = async (check, attempt, signal) => {
  const globs = listOf(check.file);
  if (globs.length > 0 && !check.in) return passUnless(globs.join(", "), await fileProblems(check, attempt, signal));
  const subject = `the ${check.in ?? "answer"}`;
  const texts = {
    answer: () => [attempt.answer],
    diff: () => addedText(attempt, globs),
    transcript: () => said(attempt),
  };
  return passUnless(
    `pattern in ${subject}`,
    await unmet(check, { subject, texts: texts[check.in ?? "answer"]() }, signal),
  );
};

async function fileProblems(check: CheckOf<"pattern">, attempt: Attempt, signal: AbortSignal): Promise<Problem[]> {
  const globs = listOf(check.file);
  const paths = await attempt.list(globs);
  const [wanted, got] = [globs.join(" or "), some(paths)];
  if (check.exists === false) {
    return got ? [{ kind: "forbidden file", expected: `no ${wanted}`, got, message: `${got} should not exist.` }] : [];
  }
  if (!got) return [{ kind: "missing file", expected: wanted, message: `There is no ${wanted}.` }];
  if (expectedOf(check).length === 0) return [];

  const texts: string[] = [];
  for (const path of paths) {
    const text = await attempt.read(path, "result");
    // Passing over it would let an agent hide forbidden text by padding a file.
    const hides = (check.notContains || check.notMatches) && attempt.changes.some((change) => change.path === path);
    if (text === undefined && hides) {
      return [
        { kind: "unreadable file", got: path, message: `${path} cannot be searched: it is a link, or too large.` },
      ];
    }
    texts.push(text ?? "");
  }
  return unmet(check, { subject: some(paths, 3), texts }, signal);
}

/** The lines that the agent added, a text for each hunk. Context and removed lines are not its words. */
function addedText({ patch }: Attempt, globs: string[]): string[] {
  const wanted = globs.length > 0 ? pathMatcher(globs) : () => true;
  return parsePatch(patch)
    .filter(({ newFileName = "" }) => wanted(newFileName.replace(/^b\//, "")))
    .flatMap(({ hunks }) => hunks)
    .map(({ lines }) => lines.flatMap((line) => (line.startsWith("+") ? [`${line.slice(1)}\n`] : [])).join(""));
}

/** What the agent said and did. The prompt and tool results are left out, as the agent did not write them. */
export function said({ transcript, answer }: Attempt): string[] {
  const texts = transcript.flatMap((event) => {
    if (event.type === "tool_call") return [`${event.name} ${event.subject ?? JSON.stringify(event.input)}`];
    return event.type === "message" && event.role === "assistant" ? [event.text] : [];
  });
  return texts.includes(answer) ? texts : [...texts, answer];
}
