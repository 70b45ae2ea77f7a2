import type { Config, OverlayLimits } from "../domain/config.ts";
import { UserError } from "../domain/errors.ts";
import { copiesOf, type Incumbent, isUnder, targetMatcher } from "../domain/incumbent.ts";
import { type LineEdit, repeats } from "../domain/line-edits.ts";
import { type Overlay, overlayBetween, REMOVED, withOverlay } from "../domain/overlay.ts";
import { innerPathSchema } from "../domain/paths.ts";
import { REDACTED, type Redact } from "../domain/redact.ts";
import { isSkill, skillOf, type Targets } from "../domain/targets.ts";
import type { Task } from "../domain/task.ts";
import { frontMatterProblems } from "./front-matter.ts";
import { copiedAnswers, guardOverlay } from "./guards.ts";

export interface Rules {
  incumbent: Incumbent;
  limits: Config["overlay"];
  /** Every task of the corpus, whatever its split. */
  tasks: Task[];
  /** What agents wrote in the trials that the proposer was shown. */
  work?: string[];
  redact: Redact;
  /** The promotions that a person has turned down. Only a hand-written overlay may bring one back. */
  declined?: { id: string; edits: LineEdit[] }[];
}

/** Checks edits against every rule that a candidate must meet before it has a held-out trial. */
export async function vetEdits(edits: Overlay, rules: Rules): Promise<VettedOverlay> {
  const { incumbent: given, limits, tasks, work, redact, declined = [] } = rules;
  // An edit may have any path, and "constructor" must not find what every object inherits.
  const incumbent: Incumbent = { ...given, targets: Object.assign(Object.create(null), given.targets) };
  const { overlay, problems } = draftOverlay(unredacted(edits, incumbent.targets, redact), incumbent, limits);
  const repeated = declined.find((promotion) => repeats({ base: incumbent.targets, overlay }, promotion.edits));
  if (repeated) problems.push(`It repeats the edit of generation ${repeated.id}, which a reviewer declined.`);
  if (problems.length === 0) problems.push(...guardOverlay(incumbent.targets, overlay, limits, redact));
  if (problems.length === 0) problems.push(...(await copiedAnswers(incumbent.targets, overlay, tasks, work)));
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

/** An overlay, and why it cannot be a candidate. It can if there is no problem and it is not empty. */
export interface VettedOverlay {
  overlay: Overlay;
  problems: string[];
}

/** Turns edits into an overlay: in each file's own line ends, on every mirror, and without what stays the same. */
export function draftOverlay(edits: Overlay, incumbent: Incumbent, limits: OverlayLimits): VettedOverlay {
  const { targets } = incumbent;
  const isTarget = targetMatcher(incumbent);
  const problems: string[] = [];
  const changes = new Map<string, string | null>();
  let files = 0;
  for (const [path, written] of Object.entries(edits)) {
    const text = written === null ? null : inStyleOf(targets[path], written);
    if (text === (targets[path] ?? null)) continue;
    if (!innerPathSchema.safeParse(path).success || /\p{Cc}/u.test(path) || !isTarget(path)) {
      problems.push(`${path} is not a target. Only paths that match ${incumbent.globs.join(", ")} may change.`);
    } else if (changes.has(path)) {
      const mirrored = changes.get(path);
      if (text !== (mirrored && inStyleOf(targets[path], mirrored)))
        problems.push(`${path} has a mirror that was changed in another way.`);
    } else {
      files++;
      for (const copy of copiesOf(incumbent, path)) changes.set(copy, text);
      if (text !== null) problems.push(...problemsOf(path, text, targets[path], limits));
    }
  }
  if (files > limits.files) problems.push(`It changes ${files} files, and overlay.files allows ${limits.files}.`);

  const overlay = overlayBetween(targets, withOverlay(targets, Object.fromEntries(changes)));
  for (const [path, text] of Object.entries(overlay)) {
    if (text === null && incumbent.links.includes(path)) problems.push(`${path} is a link, which cannot be removed.`);
    const clash = Object.keys({ ...targets, ...overlay }).find(
      (other) => isUnder(path, other) !== isUnder(other, path),
    );
    if (clash) problems.push(`${path} and ${clash} cannot both be files.`);
  }
  return { overlay, problems: [...problems, ...renamedSkills(targets, overlay)] };
}

export const invalidOverlay = (folder: string, problems: string[]): UserError =>
  new UserError({
    code: "invalid-overlay",
    message: `The overlay ${folder} cannot be tested. ${problems.slice(0, 10).join(" ")}`,
    hint: "An overlay is a folder that holds the changed targets, each at its path in the repository.",
  });

const BOM = "\uFEFF";

/** Editors and agents rewrite line ends, which would turn a one-line edit into a change of the whole file. */
function inStyleOf(original: string | undefined, text: string): string {
  const plain = text.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n");
  if (original === undefined) return plain;
  const [crlf, lf] = [original.includes("\r\n"), /(?<!\r)\n/.test(original)];
  const body = crlf && lf ? text.replace(/^\uFEFF/, "") : crlf ? plain.replaceAll("\n", "\r\n") : plain;
  return (original.startsWith(BOM) ? BOM : "") + body;
}

function problemsOf(path: string, text: string, original: string | undefined, limits: OverlayLimits): string[] {
  if (path.endsWith(REMOVED)) return [`${path} has the ending ${REMOVED}, which in an overlay stands for a removal.`];
  const bytes = Buffer.byteLength(text);
  if (bytes > limits.fileBytes && Buffer.byteLength(original ?? "") <= limits.fileBytes)
    return [`${path} has ${bytes} bytes, and overlay.fileBytes allows ${limits.fileBytes}.`];
  return frontMatterProblems(path, text, original);
}

/** Removing one skill and adding another is how a folder is renamed. */
function renamedSkills(targets: Targets, overlay: Overlay): string[] {
  const skills = Object.keys(overlay).filter(isSkill);
  const added = skills.filter((path) => !(path in targets));
  const gone = skills.find(
    (path) => overlay[path] === null && !added.some((other) => skillOf(other) === skillOf(path)),
  );
  return gone && added[0] ? [`It renames ${gone} to ${added[0]}, and others call a skill by its name.`] : [];
}
