import { sum } from "simple-statistics";
import type { AgentRun } from "../agents/run.ts";
import { armDigest } from "../domain/arm.ts";
import { shortened } from "../domain/excerpt.ts";
import type { Redact } from "../domain/redact.ts";
import { folderMatcher } from "../domain/targets.ts";
import type { TranscriptEvent } from "../domain/transcript.ts";
import type { Change, Outcome, TrialJob, TrialResult } from "../domain/trial.ts";
import type { Blobs } from "../store/blobs.ts";
import type { Capture } from "../workspace/capture.ts";

const MOST_PATCH_CHARACTERS = 4 * 2 ** 20;
const MOST_CHANGES_CHARACTERS = 8 * 2 ** 20;
const MOST_MESSAGE_CHARACTERS = 8000;

/** What is known of a trial so far. It is kept however the trial ends. */
export interface TrialFacts {
  startedAt: string;
  /** The agent's program has started. */
  launched?: true;
  run?: AgentRun;
  captured?: Capture;
  /** For each question, if it is known. */
  judgeCosts?: (number | undefined)[];
}

export function resultOf(
  job: TrialJob,
  outcome: Outcome,
  facts: TrialFacts,
  redact: Redact,
): Omit<TrialResult, "artifacts"> {
  const { task, arm } = job;
  const { startedAt, run, captured, judgeCosts = [] } = facts;
  const transcript = run?.transcript ?? [];
  const calls = transcript.filter((event) => event.type === "tool_call");
  const questions = calls.filter(({ action }) => action === "ask").length;
  const said = redacted(outcome, redact);
  return {
    schemaVersion: 1,
    id: job.id,
    owner: job.owner,
    stage: job.stage,
    role: job.evidence ? "proposer" : "agent",
    task: task.id,
    taskDigest: task.digest,
    split: task.split,
    arm: arm.name,
    armDigest: armDigest(arm),
    startedAt,
    finishedAt: new Date().toISOString(),
    outcome: said.kind === "fault" ? { ...said, message: shortened(said.message, MOST_MESSAGE_CHARACTERS) } : said,
    usage: run?.usage ?? {},
    ...(judgeCosts.length > 0 && judgeCosts.every((usd) => usd !== undefined) && { judgeUsd: sum(judgeCosts) }),
    seconds: run?.seconds ?? 0,
    counts: {
      toolCalls: calls.length,
      outputBytes: run?.outputBytes ?? 0,
      linesChanged: captured?.linesChanged ?? 0,
      ...(questions > 0 && { questions }),
    },
    skills: redacted(skillsOf(transcript), redact),
    ...(run?.exposure && { exposure: run.exposure }),
    ...(run?.cutAt && { cutAt: run.cutAt }),
    ...(run?.gaps && { gaps: run.gaps }),
  };
}

export async function storeArtifacts(
  { task, evidence }: TrialJob,
  { run, captured }: TrialFacts,
  { blobs, redact }: { blobs: Blobs; redact: Redact },
): Promise<TrialResult["artifacts"]> {
  const isOutput = folderMatcher(task.outputs);
  const outputs = captured?.changes.filter(({ path }) => isOutput(path));
  // A proposer's scratch files come last, where they cannot use up the room.
  const all = captured && evidence && [...new Set([...(outputs ?? []), ...captured.changes])];
  const kept = all ?? (task.outputs.length > 0 ? outputs : undefined);
  const texts = {
    transcript: run?.transcript.map((event) => `${JSON.stringify(redacted(event, redact))}\n`).join(""),
    answer: run && redact(run.answer),
    patch: captured && redact(cutPatch(captured.patch)),
    changes: kept && JSON.stringify(storedChanges(kept, redact)),
  };
  const stored = Object.entries(texts).flatMap(([name, text]) =>
    text === undefined ? [] : [blobs.put(text).then((digest) => [name, digest])],
  );
  return Object.fromEntries(await Promise.all(stored));
}

/** Each string is redacted alone: in JSON text, an escape could hide a key's edge or be cut in two. */
function redacted<T>(value: T, redact: Redact): T {
  const clean = (item: unknown): unknown => {
    if (typeof item === "string") return redact(item);
    if (Array.isArray(item)) return item.map(clean);
    if (typeof item !== "object" || item === null) return item;
    return Object.fromEntries(Object.entries(item).map(([key, inner]) => [redact(key), clean(inner)]));
  };
  return clean(value) as T;
}

function skillsOf(transcript: TranscriptEvent[]): TrialResult["skills"] {
  const skills = new Map<string, number>();
  let calls = 0;
  for (const event of transcript) {
    if (event.type === "tool_call") calls++;
    if (event.type === "skill" && !skills.has(event.name)) skills.set(event.name, calls);
  }
  return [...skills].map(([name, after]) => ({ name, after }));
}

/** The cut is at the end of a line, so that it leaves no half of a key. */
function cutPatch(patch: string): string {
  if (patch.length <= MOST_PATCH_CHARACTERS) return patch;
  return `${patch.slice(0, patch.lastIndexOf("\n", MOST_PATCH_CHARACTERS) + 1)}[The rest of this diff is left out.]\n`;
}

function storedChanges(changes: Change[], redact: Redact): Change[] {
  let room = MOST_CHANGES_CHARACTERS;
  return changes.map(({ text, ...rest }) => {
    const fits = (text?.length ?? 0) <= room;
    if (fits) room -= text?.length ?? 0;
    const change: Change = fits ? { ...rest, text } : { ...rest, kind: "oversized" };
    const clean = redacted(change, redact);
    return clean.text === change.text && clean.path === change.path ? clean : { ...clean, redacted: true };
  });
}
