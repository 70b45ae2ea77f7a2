import { digestOf, digestOfJson } from "../domain/digest.ts";
import { splitFrontMatter } from "../domain/front-matter.ts";
import { skillOf, type Targets } from "../domain/targets.ts";
import type { BenchArm } from "./result.ts";
import type { Row } from "./table.ts";

/** The targets in which an arm differs from the baseline, by whether any trial put the difference before the model. */
export interface Reach {
  reached: string[];
  missed: string[];
}

/** Nothing when that cannot be told, as for an agent that calls no model, or when the agents differ too. */
export function reachOf(arm: BenchArm, baseline: BenchArm, rows: Row[]): Reach | undefined {
  const [after, before] = [arm.targets, baseline.targets];
  if (!after || !before || arm.agentDigest !== baseline.agentDigest) return undefined;
  const exposuresOf = ({ name }: BenchArm) =>
    rows.map(({ arms }) => arms.get(name)?.trial.exposure).filter((seen) => seen !== undefined);
  const [own, other] = [exposuresOf(arm), exposuresOf(baseline)];
  if (own.length === 0) return undefined;

  const isReached = (path: string): boolean => {
    // What was removed can only be seen in the baseline. A skill's description alone can change what an agent does.
    const needsText = after[path] && before[path] && after[path].body !== before[path].body;
    // A script is run and not read, so it is within reach once its skill has loaded.
    const skill = path.endsWith(".md") ? undefined : skillOf(path);
    return (after[path] ? own : other).some((seen) =>
      skill
        ? Object.keys(seen).some((one) => seen[one] === "text" && skillOf(one) === skill)
        : seen[path] === "text" || (!needsText && seen[path] === "description"),
    );
  };
  const changed = Object.keys({ ...before, ...after }).filter((path) => after[path]?.text !== before[path]?.text);
  return { reached: changed.filter(isReached), missed: changed.filter((path) => !isReached(path)) };
}

/** What `reachOf` needs to know of an arm. A blank target is as good as none. */
export function digestsOf({ targets, agent }: { targets: Targets; agent: object }): Partial<BenchArm> {
  const digests = Object.entries(targets)
    .filter(([, text]) => text.trim())
    .map(([path, text]) => [path, { text: digestOf(text), body: digestOf(splitFrontMatter(text).body) }]);
  return { targets: Object.fromEntries(digests), agentDigest: digestOfJson(agent) };
}
