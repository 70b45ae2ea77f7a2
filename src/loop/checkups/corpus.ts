import type { Finding } from "../../corpus/inspect.ts";
import { clip, plural, some } from "../../domain/words.ts";
import { fail, type Problem, warn } from "./checkup.ts";

/** The gravest of a corpus's findings, if it has any. */
export function corpusProblem(findings: Finding[]): Problem | undefined {
  const errors = findings.filter(({ severity }) => severity === "error");
  const gravest = errors.length > 0 ? errors : findings;
  const [first] = gravest;
  if (!first) return undefined;
  const others = [...new Set(gravest.slice(1).flatMap(({ tasks }) => tasks))];
  const more = gravest.length > 1 ? ` ${plural(gravest.length - 1, "more finding")}: ${some(others)}.` : "";
  const message = `${some(first.tasks)}: ${clip(first.message.split("\n")[0] ?? "", 400)}${more}`;
  return (errors.length > 0 ? fail : warn)(message, "Mend or remove those tasks. `evolve corpus check` lists it all.");
}
