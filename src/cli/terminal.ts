import { pino } from "pino";
import { describeProgress, type OnEvent, type Progress, type RunEvent } from "../domain/progress.ts";
import { type Redact, redactor } from "../domain/redact.ts";
import type { TrialResult } from "../domain/trial.ts";
import { dollars, duration, plural, printable } from "../domain/words.ts";

const [WRAP_OFF, WRAP_ON] = ["\x1b[?7l", "\x1b[?7h"];

/** All that a command prints: its result on stdout, and its logs and progress on stderr. Keys are redacted in each. */
export class Terminal {
  redact: Redact = redactor([]);
  readonly log;
  readonly #isInteractive = Boolean(process.stderr.isTTY) && process.env.TERM !== "dumb";
  /** The lines that stay at the foot of an interactive terminal, while all else scrolls above them. */
  #pinned: string[] = [];
  #followed: string | undefined;
  #logsOnly = false;

  constructor(private readonly verbose = false) {
    const write = (line: string): void => this.#draw(this.redact(line), this.#pinned);
    this.log = pino({ level: verbose ? "debug" : "warn", base: null }, { write });
    // A closed pipe, as with `| head`, is no reason to drop paid work.
    for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
  }

  print(text: string): void {
    if (text) process.stdout.write(`${printable(this.redact(text))}\n`);
  }

  /** Prints a line of progress. */
  readonly say = (line: string): void =>
    this.#logsOnly ? this.log.warn(line) : this.#draw(`${printable(this.redact(line))}\n`, this.#pinned);

  /** For a service: from now on stderr holds JSON logs alone, at the level info. */
  logOnly(): void {
    if (!this.verbose) this.log.level = "info";
    this.#logsOnly = true;
  }

  /** On a terminal a bar, with steps, notes and faults above it. In a log, a line for each trial in its place. */
  readonly onEvent: OnEvent = (event) => {
    if (event.type === "note") this.say(event.text);
    if (event.type === "stage") this.say(describeStage(event));
    if (event.type === "progress") this.pin(event.progress ? describeProgress(event.progress) : []);
    if (event.type === "trial-finished" && (this.#pinned.length === 0 || event.result.outcome.kind === "fault")) {
      this.say(`  ${describeTrial(event.result)}`);
    }
  };

  /** Shows another process's progress: as the same bar, or in a log as a line whenever it has moved. */
  readonly follow = (progress?: Progress): void => {
    const lines = progress ? describeProgress(progress) : ["Waiting for the run's next stage."];
    const state = JSON.stringify(progress ?? null);
    if (this.#isInteractive) this.pin(lines);
    else if (state !== this.#followed) this.say(lines.join(" · "));
    this.#followed = state;
  };

  /** Replaces the pinned lines. An empty list leaves no trace of them. */
  pin(lines: string[]): void {
    const shown = lines.map((line) => printable(this.redact(line)).replaceAll("\n", " "));
    if (this.#isInteractive && shown.join("\n") !== this.#pinned.join("\n")) this.#draw("", shown);
  }

  /** No mode outlasts a write and the cursor is never hidden, so even SIGKILL leaves the terminal as it was. */
  #draw(text: string, pinned: string[]): void {
    const erase = this.#pinned.length > 0 ? `\r\x1b[${this.#pinned.length}A\x1b[J` : "";
    // A line that wrapped would take more rows than are erased.
    const foot = pinned.length > 0 ? `${WRAP_OFF}${pinned.join("\n")}${WRAP_ON}\n` : "";
    process.stderr.write(erase + text + foot);
    this.#pinned = pinned;
  }
}

function describeStage({ name, generation, trials }: Extract<RunEvent, { type: "stage" }>): string {
  if (generation) return `\nGeneration ${generation}: ${name}`;
  return `${name.charAt(0).toUpperCase()}${name.slice(1)}${trials ? ` (${plural(trials, "trial")})` : ""}`;
}

function describeTrial(result: TrialResult): string {
  const { role, arm, task, usage, seconds } = result;
  const subject = role === "proposer" ? [arm] : [arm, task];
  const cost = usage.usd === undefined ? [] : [dollars(usage.usd)];
  return [...subject, endingOf(result), duration(seconds), ...cost].join("  ");
}

function endingOf({ role, outcome }: TrialResult): string {
  if (outcome.kind === "fault") return `fault (${outcome.message.trim().replace(/\s*\n\s*/g, " ")})`;
  if (outcome.kind === "stopped") return `stopped (${outcome.cause})`;
  const ending = role === "proposer" ? "finished" : `scored ${Number(outcome.score.toFixed(2))}`;
  return outcome.cap ? `${ending} (cap on ${outcome.cap})` : ending;
}
