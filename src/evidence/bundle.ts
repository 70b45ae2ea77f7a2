import { sum } from "simple-statistics";
import type { EvidenceLimits } from "../domain/config.ts";
import { digestOf } from "../domain/digest.ts";
import { UserError } from "../domain/errors.ts";
import { loadedSkills } from "../domain/failure.ts";
import type { NotebookEntry } from "../domain/generation.ts";
import type { Redact } from "../domain/redact.ts";
import type { PinnedTask } from "../domain/task.ts";
import { clip, plural } from "../domain/words.ts";
import type { Blobs } from "../store/blobs.ts";
import { type Bundle, type Findings, isOfTrial, type Manifest } from "../store/bundles.ts";
import { causesOf, onePerTask, selectCases, type TrainCase } from "./causes.ts";
import { failingOf, feedbackOf, notebookOf, overviewOf } from "./pages.ts";
import type { Reference } from "./reference.ts";

interface Evidence {
  /** Scored trials of the staged text on train tasks, oldest first. */
  cases: TrainCase[];
  /** The task that the proposer is to work on. It comes first. */
  focus?: string;
  learnings: string[];
  notebook: NotebookEntry[];
  /** Screen trials of edits that were dropped, the most telling first. */
  dropped?: EditCase[];
  referenceOf?(task: PinnedTask): Promise<Reference>;
}

/** A trial of the edit that this generation proposed. */
export type EditCase = TrainCase & { generation: string };

/** A case that has a folder in the bundle. */
type StagedCase = TrainCase &
  Record<"folder" | "transcript" | "patch" | "answer", string> & { generation?: string; reference?: Reference };

/** Transcripts are not shortened below this; trials are dropped instead. */
const SHORTEST_BYTES = 4096;

/** Builds the largest bundle that fits the limits. */
export async function buildBundle(
  evidence: Evidence,
  limits: EvidenceLimits,
  { blobs, redact }: { blobs: Blobs; redact: Redact },
): Promise<Bundle> {
  const isTrain = ({ trial, task }: TrainCase) => trial.split === "train" && task.split === "train";
  const cases = evidence.cases.filter(isTrain);
  const ids = new Set<string>();
  const twice = cases.find(({ trial }) => ids.has(trial.id) || !ids.add(trial.id));
  if (twice) throw damaged(`Trial ${twice.trial.id} is stored twice.`);
  const selected = selectCases(cases, limits.trials, evidence.focus);
  const firsts = onePerTask(selected);
  const staged: StagedCase[] = [];
  for (const [at, one] of selected.entries()) {
    const reference = firsts.includes(one) ? await evidence.referenceOf?.(one.task) : undefined;
    staged.push({ ...(await readCase(one, `trials/${String(at + 1).padStart(2, "0")}`, blobs)), reference });
  }
  for (const one of evidence.dropped?.filter(isTrain) ?? [])
    staged.push(await readCase(one, `edits/${one.generation}`, blobs));

  for (let count = staged.length; count >= Math.min(1, staged.length); count--) {
    const texts = textsOf({ ...evidence, cases }, staged.slice(0, count), limits);
    const dropped = staged.slice(count).map(({ task }) => `A trial of ${task.id} was left out.`);
    for (let bytes = limits.fileBytes; ; bytes = Math.floor(bytes * 0.8)) {
      // trials.json is not made of whole lines, and `textsOf` has bounded it.
      const limitOf = (path: string): number =>
        path === "trials.json" ? Number.POSITIVE_INFINITY : isOfTrial(path) ? bytes : limits.fileBytes;
      const bundle = withManifest(texts, dropped, limitOf, redact);
      const sizes = Object.values(bundle.files).map(bytesOf);
      if (sum(sizes) <= limits.totalBytes && Math.max(...sizes) <= limits.fileBytes) return bundle;
      if (bytes <= SHORTEST_BYTES) break;
    }
  }
  throw new UserError({
    code: "bundle-too-small",
    message: "Not even one trial fits the evidence bundle's limits.",
    hint: "Raise evidence.totalBytes or evidence.fileBytes in evolve.yaml.",
  });
}

async function readCase(one: TrainCase, prefix: string, blobs: Blobs): Promise<StagedCase> {
  const { id, artifacts } = one.trial;
  if (!artifacts.transcript) throw damaged(`Trial ${id} has no transcript.`);
  const read = async (digest?: string): Promise<string> => (digest ? (await blobs.get(digest)).toString() : "");
  return {
    ...one,
    folder: `${prefix}-${one.task.id.replace(/[^\w.-]+/g, "_").slice(0, 80)}`,
    transcript: await read(artifacts.transcript),
    patch: await read(artifacts.patch),
    answer: await read(artifacts.answer),
  };
}

function textsOf(evidence: Evidence, all: StagedCase[], limits: EvidenceLimits): Record<string, string> {
  const staged = all.filter(({ generation }) => !generation);
  const brief = Math.min(1000, Math.floor(limits.fileBytes / 24 / Math.max(1, staged.length)));
  const findings: Findings = {
    schemaVersion: 1,
    causes: causesOf(evidence.cases, evidence.focus)
      .slice(0, staged.length)
      .map(({ cases, ...cause }) => ({ ...cause, tasks: [...new Set(cases.map(({ task }) => task.id))].slice(0, 24) })),
    copy: staged.find(({ reference }) => reference?.start === "safe")?.task.id,
    trials: staged.map((one) => ({
      folder: one.folder,
      task: one.task.id,
      score: one.trial.outcome.score,
      usd: one.trial.usage.usd,
      skills: loadedSkills(one.trial),
      prompt: clip(one.task.prompt, brief),
      answer: clip(one.answer, brief),
      feedback: clip(feedbackOf(one), brief),
    })),
  };
  const learnings = evidence.learnings.slice(Math.max(0, evidence.learnings.length - limits.learnings));
  const texts: Record<string, string> = {
    "index.md": overviewOf(findings, evidence.cases, {
      isStartWithheld: staged[0]?.reference?.start === "withheld",
      edits: all.filter(({ generation }) => generation),
    }),
    "failing.md": failingOf(evidence.cases),
    "trials.json": `${JSON.stringify(findings, null, 1)}\n`,
    "notebook.md": notebookOf(evidence.notebook),
    "learnings.jsonl": learnings.map((line) => `${line}\n`).join(""),
  };
  for (const one of all) {
    const { folder, task, answer } = one;
    texts[`${folder}/task.md`] =
      `# Prompt\n\n${task.prompt}\n\n# Answer\n\n${answer}\n\n# Checks\n\n${feedbackOf(one)}\n`;
    texts[`${folder}/transcript.jsonl`] = one.transcript;
    texts[`${folder}/patch.diff`] = one.patch;
    for (const [name, text] of Object.entries(one.reference?.files ?? {})) texts[`${folder}/${name}`] = text;
  }
  return texts;
}

/** Redacts each text, shortens it to its limit in bytes, and lists it in the manifest. */
function withManifest(
  texts: Record<string, string>,
  dropped: string[],
  limitOf: (path: string) => number,
  redact: Redact,
): Bundle {
  const files: Record<string, string> = {};
  const manifest: Manifest = { schemaVersion: 1, files: [], dropped: [...dropped] };
  for (const [path, whole] of Object.entries(texts)) {
    const clean = redact(whole).replaceAll("\0", "").toWellFormed();
    const text = shorten(clean, limitOf(path), path.endsWith(".jsonl") ? eventsLeftOut : linesLeftOut);
    if (text !== clean) manifest.dropped.push(`${path} was shortened from ${bytesOf(clean)} bytes.`);
    files[path] = text;
    manifest.files.push({ path, bytes: bytesOf(text), digest: digestOf(text) });
  }
  const text = `${JSON.stringify(manifest, null, 1)}\n`;
  return { digest: digestOf(text), files: { ...files, "manifest.json": text } };
}

const bytesOf = (text: string): number => Buffer.byteLength(text);

/** Keeps whole lines from both ends of `text` within `bytes`, and puts a note where the others were. */
export function shorten(text: string, bytes: number, note: (left: number) => string): string {
  if (bytesOf(text) <= bytes) return text;
  const lines = text.replace(/\n$/, "").split("\n");
  const kept = new Set<number>();
  let room = bytes - bytesOf(note(lines.length)) - 1;
  for (let turn = 0; turn < lines.length; turn++) {
    const at = turn % 2 === 0 ? turn / 2 : lines.length - (turn + 1) / 2;
    const size = bytesOf(lines[at] ?? "") + 1;
    // One huge line, such as a dump of a file, is passed over and does not end the search.
    if (size > bytes / 2) continue;
    if (size > room) break;
    kept.add(at);
    room -= size;
  }
  const gap = lines.findIndex((_line, at) => !kept.has(at));
  const shown = lines.flatMap((line, at) =>
    kept.has(at) ? [line] : at === gap ? [note(lines.length - kept.size)] : [],
  );
  return `${shown.join("\n")}\n`;
}

const eventsLeftOut = (count: number): string =>
  JSON.stringify({ type: "note", text: `${plural(count, "event")} left out to fit the bundle` });

const linesLeftOut = (count: number): string => `[${plural(count, "line")} left out to fit the bundle]`;

const damaged = (message: string): UserError =>
  new UserError({ code: "damaged-evidence", message, hint: "Remove its line from its file in evidence/trials/." });
