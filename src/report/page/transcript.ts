import { describeValue } from "../../domain/bench.ts";
import type { Digest } from "../../domain/digest.ts";
import { messageOf } from "../../domain/errors.ts";
import { type TranscriptEvent, transcriptEventSchema } from "../../domain/transcript.ts";
import type { ScoredTrial } from "../../domain/trial.ts";
import { clip, dollars, duration, plural } from "../../domain/words.ts";
import type { Blobs } from "../../store/blobs.ts";
import { type Content, diffView, html, type Markup, note, scroller, verbatim } from "./html.ts";

/** In characters, but for `checks`. */
const MOST = { event: 3000, transcript: 40_000, patch: 20_000, feedback: 1500, checks: 12 };
const RULE_STATES = { kept: "rule kept", broken: "rule broken", "no-occasion": "rule did not apply" };

/** Both trials of a pair, with their checks, patches and transcripts level with each other. */
export async function sideBySide(
  { base, trial }: { base?: ScoredTrial; trial: ScoredTrial },
  blobs: Blobs,
): Promise<Markup> {
  const sides = await Promise.all([base ?? [], trial].flat().map((one) => sideOf(one, blobs)));
  return html`<div class="sides">${sides}</div>`;
}

async function sideOf(trial: ScoredTrial, blobs: Blobs): Promise<Markup> {
  const { arm, outcome, usage, seconds, counts, artifacts } = trial;
  const stored = async (digest: Digest | undefined, show: (text: string) => Content): Promise<Content> => {
    if (digest && !(await blobs.has(digest))) return note("No longer kept (see evidence.keepDays).");
    try {
      const text = digest && (await blobs.get(digest)).toString();
      return text ? show(text) : note("None.");
    } catch (error) {
      return note(`It cannot be read: ${clip(messageOf(error), 300)}`);
    }
  };
  const figures = [
    outcome.cap && `stopped by its cap on ${outcome.cap}`,
    outcome.exitCode && `exit code ${outcome.exitCode}`,
    usage.usd !== undefined && dollars(usage.usd),
    duration(seconds),
    plural(counts.toolCalls, "tool call"),
  ];
  const patch = await stored(artifacts.patch, (text) => diffView(`Patch of ${arm}`, text, MOST.patch));
  const transcript = await stored(artifacts.transcript, (text) => scroller(`Transcript of ${arm}`, eventsOf(text)));
  return html`<div class="side">
    <div><h4>${arm} scored ${describeValue("score", outcome.score)}</h4>${note(figures.filter(Boolean).join(" · "))}</div>
    <div><h5>Checks of ${arm}</h5>${checksOf(trial)}</div>
    <div><h5>Patch of ${arm}</h5>${patch}</div>
    <div><h5>Transcript of ${arm}</h5>${transcript}</div></div>`;
}

function checksOf({ outcome: { checks } }: ScoredTrial): Content {
  if (checks.length === 0) return note("None ran.");
  const shown = checks.toSorted((a, b) => a.score - b.score).slice(0, MOST.checks);
  const views = shown.map(({ name, score, feedback, rule }) => {
    const result = score === 1 ? "passed" : score === 0 ? "failed" : describeValue("score", score);
    const ending = rule ? RULE_STATES[rule] : result;
    const tone = rule === "no-occasion" ? "" : score === 1 ? "won" : "lost";
    return html`<div class="check"><b class="${tone}">${ending}</b> ${clip(name, 200)}
      ${feedback.trim() && verbatim(feedback.trimEnd(), MOST.feedback)}</div>`;
  });
  return [views, checks.length > shown.length && note(`And ${checks.length - shown.length} more.`)];
}

/** A long transcript keeps its start, which has the prompt, and its end, which has the answer. */
function eventsOf(text: string): Content {
  const lines = text.split("\n").filter(Boolean);
  const head = fitting(lines);
  const tail = fitting(lines.slice(head.length).reverse()).reverse();
  const left = lines.length - head.length - tail.length;
  return [head, left > 0 && html`<div class="event"><b>${plural(left, "event")} left out</b></div>`, tail];
}

function fitting(lines: string[]): Markup[] {
  const views: Markup[] = [];
  let size = 0;
  for (const line of lines) {
    if (size > MOST.transcript / 2) break;
    const view = eventView(transcriptEventSchema.parse(JSON.parse(line)));
    views.push(view);
    size += view.source.length;
  }
  return views;
}

function eventView(event: TranscriptEvent): Markup {
  const [label, text] = wordsOf(event);
  return html`<div class="event of-${event.type}"><b>${clip(label, 100)}</b>${verbatim(text.trimEnd(), MOST.event)}</div>`;
}

function wordsOf(event: TranscriptEvent): [label: string, text: string] {
  switch (event.type) {
    case "message":
      return [event.role === "user" ? "prompt" : "agent", event.text];
    case "tool_call":
      return [`call ${event.name}`, inputOf(event.input) || (event.subject ?? "")];
    case "tool_result":
      return [event.failed ? "result (failed)" : "result", event.text];
    case "skill":
      return ["skill loaded", event.name];
    case "note":
      return ["note", event.text];
  }
}

/** A field a line. JSON would put a whole file on one. */
function inputOf(input: unknown): string {
  const textOf = (value: unknown): string => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));
  if (typeof input !== "object" || !input) return textOf(input);
  return Object.entries(input)
    .map(([name, value]) => `${name}: ${textOf(value)}`)
    .join("\n");
}
