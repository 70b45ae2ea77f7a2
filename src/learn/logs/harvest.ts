import { digestOf } from "../../domain/digest.ts";
import { messageOf } from "../../domain/errors.ts";
import { lineHashes, type WorkMarks } from "../../domain/lesson.ts";
import { plural } from "../../domain/words.ts";
import { bestFirst, type Excerpter, type Harvest, type Moment, saysEnough } from "../excerpts.ts";
import { claudeCodeLog } from "./claude-code.ts";
import { codexLog } from "./codex.ts";
import { type ReadRecord, recordsOf, type SessionEvent } from "./session.ts";

interface LogReading {
  isOurs(start: { cwd: string; remote?: string }): boolean;
  excerpt: Excerpter;
  signal?: AbortSignal;
}

type UnplacedMoment = Pick<Moment, "at" | "shown">;

/** What is kept of one log. */
interface SessionSummary {
  ids: string[];
  hasPerson: boolean;
  turns: Map<string, UnplacedMoment>;
  /** The first failure of each kind. */
  failures: Map<string, UnplacedMoment>;
  marks: WorkMarks;
}

/** These bound the memory, however large the logs are. */
const MOST = { turns: 5000, kindsOfFailure: 2000, lines: 10_000 };
const SHOWN = { kindsOfFailure: 20, kindsOfEachCommand: 2, ofEachKind: 3 };

/** Streams the logs, and keeps the turns of people and the commands that failed in several sessions. */
export async function harvestLogs(files: string[], reading: LogReading): Promise<Harvest> {
  const occasions = new Map<string, WorkMarks>();
  const occasionOf = new Map<string, string>();
  const attended = new Set<string>();
  const turns = new Map<string, Moment>();
  const failures = new Map<string, Map<string, Moment>>();
  const unread: string[] = [];
  let [elsewhere, unattended] = [0, 0];

  for (const where of files) {
    const session = await summarize(where, reading).catch((error: unknown) => {
      reading.signal?.throwIfAborted();
      const needsZstd = where.endsWith(".zst") && Object(error).code === "ENOENT";
      unread.push(`${where}: ${needsZstd ? "it is compressed. Install zstd." : messageOf(error).split("\n")[0]}`);
    });
    if (session === "elsewhere") elsewhere++;
    if (typeof session !== "object") continue;
    const occasion = session.ids.map((id) => occasionOf.get(id)).find(Boolean) ?? `session ${session.ids[0]}`;
    for (const id of session.ids) occasionOf.set(id, occasion);
    // A subagent's work is its parent's. Other runs without a person are left out whole.
    if (session.hasPerson || occasions.has(occasion))
      occasions.set(occasion, joined(session.marks, occasions.get(occasion)));
    if (!session.hasPerson) {
      unattended++;
      continue;
    }
    attended.add(occasion);
    for (const [text, turn] of session.turns) {
      if (!turns.has(`${occasion} ${text}`)) turns.set(`${occasion} ${text}`, { ...turn, occasion, where });
    }
    for (const [kind, failure] of session.failures) {
      failures.set(kind, (failures.get(kind) ?? new Map()).set(occasion, { ...failure, occasion, where }));
    }
    prune(turns, MOST.turns, bestFirst);
    prune(failures, MOST.kindsOfFailure, (a, b) => b.size - a.size);
  }

  const said = [
    `Read ${plural(attended.size, "session")} in ${plural(files.length, "log")}.`,
    elsewhere > 0 && `Left out ${plural(elsewhere, "log")} of other folders. --checkout adds a folder.`,
    unattended > 0 && `Left out ${plural(unattended, "log")} of headless runs and subagents.`,
    unread.length > 0 && `Could not read ${plural(unread.length, "log")}, such as ${unread[0]}`,
  ];
  const lists = [[...turns.values()].sort(bestFirst), recurring(failures)];
  return { lists, occasions, said: said.filter((line) => line !== false) };
}

/** The kinds of failure that most sessions met. A linter fails in many ways, and must not crowd out the rest. */
function recurring(failures: Map<string, Map<string, Moment>>): Moment[] {
  const counts = new Map<string, number>();
  const isAmongFirst = (kind: string): boolean => {
    const [command = ""] = kind.split("\n");
    counts.set(command, (counts.get(command) ?? 0) + 1);
    return Number(counts.get(command)) <= SHOWN.kindsOfEachCommand;
  };
  return [...failures]
    .sort(([, a], [, b]) => b.size - a.size)
    .filter(([kind, { size }]) => size > 1 && isAmongFirst(kind))
    .slice(0, SHOWN.kindsOfFailure)
    .flatMap(([, met]) =>
      [...met.values()]
        .sort(bestFirst)
        .slice(0, SHOWN.ofEachKind)
        .map((moment) => ({ ...moment, shown: { ...moment.shown, sessions: met.size } })),
    );
}

/** Once there are twice as many, only the best `most` stay. */
function prune<Value>(map: Map<string, Value>, most: number, order: (a: Value, b: Value) => number): void {
  if (map.size <= 2 * most) return;
  for (const [key] of [...map].sort(([, a], [, b]) => order(a, b)).slice(most)) map.delete(key);
}

const joined = (own: WorkMarks, earlier?: WorkMarks): WorkMarks => ({
  pulls: [...new Set([...own.pulls, ...(earlier?.pulls ?? [])])],
  branches: [...new Set([...own.branches, ...(earlier?.branches ?? [])])],
  commits: [...new Set([...own.commits, ...(earlier?.commits ?? [])])],
  lines: [...new Set([...own.lines, ...(earlier?.lines ?? [])])].slice(0, MOST.lines),
});

async function* eventsOf(file: string, signal?: AbortSignal): AsyncGenerator<SessionEvent> {
  let read: ReadRecord | undefined;
  for await (const record of recordsOf(file)) {
    signal?.throwIfAborted();
    read ??= "payload" in record ? codexLog() : claudeCodeLog();
    yield* read(record);
  }
}

/** It reads no further than the start of another project's log, and gives nothing for a file that holds no session. */
async function summarize(file: string, reading: LogReading): Promise<SessionSummary | "elsewhere" | undefined> {
  const { isOurs, excerpt, signal } = reading;
  let session: SessionSummary | undefined;
  const lines = new Set<number>();
  let agent: string | undefined;
  let stopped = false;
  const unfixed = new Map<string, { next?: string }>();
  let cwd = "";
  const brief = (text: string, characters: number): string => excerpt(text.replaceAll(`${cwd}/`, ""), characters);

  for await (const event of eventsOf(file, signal)) {
    if (event.type === "start") {
      if (!isOurs(event)) return "elsewhere";
      const marks = { pulls: [], branches: [], commits: [], lines: [] };
      session = { ids: event.ids, hasPerson: false, turns: new Map(), failures: new Map(), marks };
      [cwd, agent] = [event.cwd, event.continued ? "" : undefined];
    }
    if (!session) continue;
    const { turns, failures, marks } = session;
    if (event.type === "agent") [agent, stopped] = [event.text, false];
    if (event.type === "stopped") stopped = true;
    if (event.type === "pull" && !marks.pulls.includes(event.number)) marks.pulls.push(event.number);
    if (event.type === "branch" && !marks.branches.includes(event.name)) marks.branches.push(event.name);
    if (lines.size < MOST.lines) for (const line of lineHashes(writtenIn(event))) lines.add(line);
    if (event.type === "person") {
      session.hasPerson = true;
      if (event.id) session.ids.push(event.id);
      // Until the agent has done something, there is nothing to correct.
      if (agent === undefined || !saysEnough(event.text)) continue;
      const shown = { agent: brief(agent, 160), person: brief(event.text, 500), ...(stopped && { stopped }) };
      if (!turns.has(shown.person)) turns.set(shown.person, { at: event.at, shown });
      prune(turns, MOST.turns, (a, b) => b.at.localeCompare(a.at));
    }
    if (event.type === "ran") {
      const { command, output, failed, at } = event;
      if (/\bgit\b.*\bcommit\b/.test(command)) marks.commits.push(...groupsOf(output, /^\[.* ([0-9a-f]{7,})\] /gm));
      if (command.includes("gh pr create")) marks.pulls.push(...groupsOf(output, /\/pull\/(\d+)/g).map(Number));
      const head = headOf(command);
      const earlier = unfixed.get(head);
      if (earlier && !failed) earlier.next ??= brief(command, 160);
      if (!failed || !output.trim() || failures.size >= MOST.kindsOfFailure) continue;
      const kind = kindOfFailure(command, output);
      const shown = { command: brief(command, 200), error: brief(output, 300), next: undefined };
      if (failures.has(kind)) continue;
      failures.set(kind, { at, shown });
      unfixed.set(head, shown);
    }
  }
  return session && { ...session, marks: { ...session.marks, lines: [...lines] } };
}

/** Agents also write files from the shell, with a here-document. */
function writtenIn(event: SessionEvent): string {
  if (event.type === "ran") return /<<[^\n]*\n(.*)/s.exec(event.command)?.[1] ?? "";
  return event.type === "wrote" ? event.text : "";
}

const groupsOf = (text: string, pattern: RegExp): string[] =>
  [...text.matchAll(pattern)].map(([, group = ""]) => Buffer.from(group).toString());

/** The program and its subcommand, such as `gh api`. */
const headOf = (command: string): string =>
  /^\S*( [a-z]+\b(?![./]))?/.exec(command.replace(/^(\s*cd [^&;]*(&&|;)|\s*\w+=\S*)*\s*/, ""))?.[0] ?? "";

/** Two lines: the command's head, and the start of its complaint without the paths and numbers in it. */
function kindOfFailure(command: string, output: string): string {
  const [line = ""] = output.trimStart().slice(0, 200).split("\n", 1);
  return [headOf(command), line.replace(/\S*[/\d]\S*/g, "")].map(digestOf).join("\n");
}
