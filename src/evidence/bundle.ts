import type { Bundle, Findings, Manifest } from "../domain/bundle.ts";
import type { EvidenceLimits } from "../domain/config.ts";
import { digestOf } from "../domain/digest.ts";
import { UserError } from "../domain/errors.ts";
import { loadedSkills } from "../domain/failure.ts";
import type { NotebookEntry } from "../domain/generation.ts";
import type { Redact } from "../domain/redact.ts";
import { clip, plural } from "../domain/words.ts";
import type { Blobs } from "../store/blobs.ts";
import type { Case } from "./case.ts";
import { causesOf, expectedIn } from "./causes.ts";
import { notebookOf, overviewOf } from "./pages.ts";
import { feedbackOf, selectCases } from "./select.ts";
import { bytesOf, shorten } from "./shorten.ts";

export interface Evidence {
  /** Scored trials of the incumbent on train tasks, oldest first. */
  cases: Case[];
  learnings: string[];
  notebook: NotebookEntry[];
}

interface Exhibit extends Case {
  folder: string;
  transcript: string;
  patch: string;
  answer: string;
}

/** Transcripts are not shortened below this; trials are dropped instead. */
const SHORTEST_BYTES = 4096;

/** Builds the largest bundle that fits the limits. */
export async function buildBundle(
  evidence: Evidence,
  limits: EvidenceLimits,
  { blobs, redact }: { blobs: Blobs; redact: Redact },
): Promise<Bundle> {
  const cases = evidence.cases.filter(({ trial, task }) => trial.split === "train" && task.split === "train");
  const ids = new Set<string>();
  for (const { trial } of cases) {
    if (ids.has(trial.id)) throw damaged(`Trial ${trial.id} is stored twice.`);
    ids.add(trial.id);
  }
  const exhibits = await Promise.all(selectCases(cases, limits.trials).map((one, at) => exhibitOf(one, at, blobs)));

  for (let count = exhibits.length; count >= Math.min(1, exhibits.length); count--) {
    for (let bytes = limits.fileBytes; ; bytes = Math.floor(bytes * 0.8)) {
      const texts = textsOf({ ...evidence, cases }, exhibits.slice(0, count), limits);
      const dropped = exhibits.slice(count).map(({ task }) => `A trial of ${task.id} was left out.`);
      const bundle = bind(texts, { bytes, dropped, redact, most: limits.fileBytes });
      const sizes = Object.values(bundle.files).map(bytesOf);
      if (sizes.reduce((sum, size) => sum + size) <= limits.totalBytes && Math.max(...sizes) <= limits.fileBytes) {
        return bundle;
      }
      if (bytes <= SHORTEST_BYTES) break;
    }
  }
  throw new UserError({
    code: "bundle-too-small",
    message: "Not even one trial fits the evidence bundle's limits.",
    hint: "Raise evidence.totalBytes or evidence.fileBytes in evolve.yaml.",
  });
}

async function exhibitOf(one: Case, index: number, blobs: Blobs): Promise<Exhibit> {
  const { id, artifacts } = one.trial;
  if (!artifacts.transcript) throw damaged(`Trial ${id} has no transcript.`);
  const read = async (digest?: string): Promise<string> => (digest ? (await blobs.get(digest)).toString() : "");
  return {
    ...one,
    folder: `trials/${String(index + 1).padStart(2, "0")}-${one.task.id.replace(/[^\w.-]+/g, "_").slice(0, 80)}`,
    transcript: await read(artifacts.transcript),
    patch: await read(artifacts.patch),
    answer: await read(artifacts.answer),
  };
}

function textsOf(evidence: Evidence, exhibits: Exhibit[], limits: EvidenceLimits): Record<string, string> {
  const brief = Math.min(1000, Math.floor(limits.fileBytes / 24 / Math.max(1, exhibits.length)));
  const findings: Findings = {
    schemaVersion: 1,
    causes: causesOf(evidence.cases)
      .slice(0, exhibits.length)
      .map(({ cases, ...cause }) => ({ ...cause, tasks: [...new Set(cases.map(({ task }) => task.id))].slice(0, 24) })),
    trials: exhibits.map((exhibit) => ({
      folder: exhibit.folder,
      task: exhibit.task.id,
      score: exhibit.trial.outcome.score,
      usd: exhibit.trial.usage.usd,
      skills: loadedSkills(exhibit.trial),
      prompt: clip(exhibit.task.prompt, brief),
      answer: clip(exhibit.answer, brief),
      expected: clip(expectedIn(exhibit) ?? "", brief / 4) || undefined,
      feedback: clip(feedbackOf(exhibit), brief),
    })),
  };
  const learnings = evidence.learnings.slice(Math.max(0, evidence.learnings.length - limits.learnings));
  const texts: Record<string, string> = {
    "index.md": overviewOf(findings, evidence.cases),
    "trials.json": `${JSON.stringify(findings, null, 1)}\n`,
    "notebook.md": notebookOf(evidence.notebook),
    "learnings.jsonl": learnings.map((line) => `${line}\n`).join(""),
  };
  for (const exhibit of exhibits) {
    const { folder, task, answer } = exhibit;
    texts[`${folder}/task.md`] =
      `# Prompt\n\n${task.prompt}\n\n# Answer\n\n${answer}\n\n# Checks\n\n${feedbackOf(exhibit)}\n`;
    texts[`${folder}/transcript.jsonl`] = exhibit.transcript;
    texts[`${folder}/patch.diff`] = exhibit.patch;
  }
  return texts;
}

interface Fit {
  /** The most for a file of a trial, and for any other. */
  bytes: number;
  most: number;
  dropped: string[];
  redact: Redact;
}

function bind(texts: Record<string, string>, { bytes, most, dropped, redact }: Fit): Bundle {
  const files: Record<string, string> = {};
  const manifest: Manifest = { schemaVersion: 1, files: [], dropped: [...dropped] };
  for (const [path, whole] of Object.entries(texts)) {
    const clean = redact(whole).replaceAll("\0", "").toWellFormed();
    // trials.json is not made of whole lines, and `textsOf` has bounded it.
    const limit = path === "trials.json" ? Number.POSITIVE_INFINITY : path.startsWith("trials/") ? bytes : most;
    const text = shorten(clean, limit, path.endsWith(".jsonl") ? eventsLeftOut : linesLeftOut);
    if (text !== clean) manifest.dropped.push(`${path} was shortened from ${bytesOf(clean)} bytes.`);
    files[path] = text;
    manifest.files.push({ path, bytes: bytesOf(text), digest: digestOf(text) });
  }
  const text = `${JSON.stringify(manifest, null, 1)}\n`;
  return { digest: digestOf(text), files: { ...files, "manifest.json": text } };
}

const eventsLeftOut = (count: number): string =>
  JSON.stringify({ type: "note", text: `${plural(count, "event")} left out to fit the bundle` });

const linesLeftOut = (count: number): string => `[${plural(count, "line")} left out to fit the bundle]`;

const damaged = (message: string): UserError =>
  new UserError({ code: "damaged-evidence", message, hint: "Remove its line from its file in evidence/trials/." });
