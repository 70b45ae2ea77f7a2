import type { Config } from "../domain/config.ts";
import type { Incumbent } from "../domain/incumbent.ts";
import { type LineEdit, repeats } from "../domain/line-edits.ts";
import type { Overlay } from "../domain/overlay.ts";
import { REDACTED, type Redact } from "../domain/redact.ts";
import type { Targets } from "../domain/targets.ts";
import type { Task } from "../domain/task.ts";
import { copiedAnswers } from "./copied.ts";
import { guardOverlay } from "./guards.ts";
import { draftOverlay, type VettedOverlay } from "./overlay.ts";

export interface Rules {
  incumbent: Incumbent;
  limits: Config["overlay"];
  /** Every task of the corpus, whatever its split. */
  tasks: Task[];
  redact: Redact;
  /** The promotions that a person has turned down. Only a hand-written overlay may bring one back. */
  declined?: { id: string; edits: LineEdit[] }[];
}

/** Checks edits against every rule that a candidate must meet before it has a held-out trial. */
export async function vetEdits(edits: Overlay, rules: Rules): Promise<VettedOverlay> {
  const { incumbent: given, limits, tasks, redact, declined = [] } = rules;
  // An edit may have any path, and "constructor" must not find what every object inherits.
  const incumbent: Incumbent = { ...given, targets: Object.assign(Object.create(null), given.targets) };
  const { overlay, problems } = draftOverlay(unredacted(edits, incumbent.targets, redact), incumbent, limits);
  const repeated = declined.find((promotion) => repeats({ base: incumbent.targets, overlay }, promotion.edits));
  if (repeated) problems.push(`It repeats the edit of generation ${repeated.id}, which a reviewer declined.`);
  if (problems.length === 0) problems.push(...guardOverlay(incumbent.targets, overlay, limits, redact));
  if (problems.length === 0) problems.push(...(await copiedAnswers(incumbent.targets, overlay, tasks)));
  return { overlay, problems };
}

/** A proposer's edits are stored redacted. A line that it left alone gets back what it held, such as an example key. */
function unredacted(edits: Overlay, targets: Targets, redact: Redact): Overlay {
  const restored = Object.entries(edits).map(([path, text]) => {
    const originals = new Map<string, string[]>();
    for (const line of targets[path]?.split(/\r?\n/) ?? []) {
      const stored = redact(line);
      if (stored.includes(REDACTED)) originals.set(stored, [...(originals.get(stored) ?? []), line]);
    }
    return [path, text?.replace(/[^\r\n]+/g, (line) => originals.get(line)?.shift() ?? line) ?? null];
  });
  return Object.fromEntries(restored);
}
