import { stripVTControlCharacters } from "node:util";
import type { WorkMarks } from "../domain/lesson.ts";
import { REDACTED, type Redact } from "../domain/redact.ts";
import { DAY } from "../domain/time.ts";
import { clip } from "../domain/words.ts";

/** A moment that may hold a lesson. All its texts are short and redacted. */
export interface Moment {
  /** The id of its session or pull request. A session shares it with its resumed and forked copies. */
  occasion: string;
  /** The log file, or the comment's address. */
  where: string;
  at: string;
  shown:
    | { agent: string; person: string; stopped?: boolean }
    | { command: string; error: string; next?: string; sessions?: number }
    | { file: string; code: string; reviewer: string };
}

/** What one source gave. */
export interface Harvest {
  /** Lists that take turns in filling the room, each with its best first. */
  lists: Moment[][];
  occasions: Map<string, WorkMarks>;
  /** What was read and what was left out, for the user. */
  said: string[];
}

/** The words that a lesson may quote. The agent's own are no evidence. */
export const quotable = ({ shown }: Moment): string =>
  "person" in shown ? shown.person : "reviewer" in shown ? shown.reviewer : `${shown.command}\n${shown.error}`;

/** A turn with which a person stopped the agent is likelier a correction, so it counts as a month newer. */
const rankOf = ({ at, shown }: Moment): number => (Date.parse(at) || 0) + ("stopped" in shown ? 30 * DAY : 0);
export const bestFirst = (a: Moment, b: Moment): number => rankOf(b) - rankOf(a);

/** As many moments as fit in `bytes`, from each list in turn. */
export function within(lists: Moment[][], bytes: number): Moment[] {
  const inTurn = lists.flatMap((list) => list.map((moment, at) => ({ moment, at }))).sort((a, b) => a.at - b.at);
  let room = bytes;
  return inTurn.flatMap(({ moment }) => {
    room -= Buffer.byteLength(JSON.stringify(moment.shown)) + LABEL_BYTES;
    return room >= 0 ? moment : [];
  });
}

const LABEL_BYTES = 32;

/** People paste more than API keys to an agent. Each pattern's first group is what stays. */
const SECRETS = [
  /(:\/\/[^\s:/@]*:)[^\s/]+(?=@)/g,
  /(https?:\/\/)[^\s:/@]{16,}(?=@)/g,
  /(hooks\.slack\.com\/|\/api\/webhooks\/|[?&](?:key|sig|signature|x-amz-signature)=)[^\s"'&]{8,}/gi,
  /(\b(?:Authorization|Cookie)["']?: ?["']?)[^"'\n]{8,}/gi,
  /(\b[A-Z][A-Z\d_]{0,60}_(?:KEY|PASS|PWD|PAT|AUTH|CREDENTIALS?|SALT)["']?\s{0,3}[:=]\s{0,3})(?:"[^"\n]+"|'[^'\n]+'|[^\s"',;]{4,})/g,
  // In a sentence, a digit tells a value from the next word.
  /(\b(?:password|passphrase|token|secret|key) (?:is )?["'`]?)(?=[^\s"'`]{0,80}\d)(?!\S{0,80}\.[a-z]{1,4}\b)[^\s"'`]{8,}/gi,
  /(\b(?:mysql\w*|mariadb|sshpass)\b[^\n|;&]{0,200}? -p ?)\S{4,}/g,
  /(\b(?:Bearer|Basic) )(?=[a-z]*[A-Z\d._~+/=-][a-z]*[A-Z\d._~+/=-])[\w.~+/=-]{12,}/g,
  /((?:passw(?:or)?d|passphrase|secret|token|(?:api|access|private|secret)[_-]?key)\w{0,20}["']?\s{0,3}[:=]\s{0,3})(?:"[^"\n]+"|'[^'\n]+'|[^\s"',;]{4,})/gi,
  /(--(?:password|token|secret|api-key) |\s(?:-u|--user) [^\s:]{1,80}:)\S{4,}/g,
  /()\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*/g,
  /()\b[rs]k_(?:live|test)_\w{10,}/g,
  // A long run of mixed letters and digits, whoever issued it.
  /()(?<![\w+])(?=[\w+]*[a-z])(?=[\w+]*[A-Z])(?=(?:[a-zA-Z_+]*\d){4})[\w+]{32,}={0,2}/g,
];

/** Far more than an excerpt shows, so that a secret near its ends is still whole when it is looked for. */
const MOST_SEARCHED = 20_000;

/** Gives a function that redacts a text and shortens it to one line. */
export function excerpter(redact: Redact): (text: string, characters: number) => string {
  return (text, characters) => {
    const plain = redact(stripVTControlCharacters(clip(text, MOST_SEARCHED)));
    const clean = SECRETS.reduce((rest, secret) => rest.replace(secret, `$1${REDACTED}`), plain);
    // A slice would keep the whole text in memory.
    return Buffer.from(clip(clean.replace(/\s+/g, " ").trim(), characters)).toString();
  };
}
export type Excerpter = ReturnType<typeof excerpter>;

/** "yes" and "go on" teach nothing. In bytes, since some scripts say much in three characters. */
export const saysEnough = (text: string): boolean => Buffer.byteLength(text.trim()) >= 8;
