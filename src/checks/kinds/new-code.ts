import { extname } from "node:path";
import { distance } from "fastest-levenshtein";
import type { CheckOf } from "../../domain/check.ts";
import { listOf } from "../../domain/check-kinds.ts";
import { folderMatcher } from "../../domain/targets.ts";
import { clip } from "../../domain/words.ts";
import { type Attempt, type CheckGrader, passUnless } from "../attempt.ts";
import { countMatches, findMatches, withPlainLineEnds } from "../expectations.ts";

export const checkNewCode: CheckGrader<"newCode"> = async (check, attempt, signal) => {
  const found = await newMatches(check.neverAdds, check, attempt, signal);
  const expected = `no new match of ${listOf(check.neverAdds).join(" or ")}`;
  return passUnless(
    "new code",
    found.slice(0, MOST_REPORTED).map(({ path, line, code }) => {
      const message = `${path}:${line} adds what is forbidden: ${code}`;
      return { kind: "forbidden code", expected, got: code, message };
    }),
  );
};

type MatchScope = Pick<CheckOf<"newCode">, "file" | "when" | "inside" | "notInside" | "unless" | "ignore">;

interface CodeMatch {
  path: string;
  line: number;
  /** The whole lines that it touches, without their layout. */
  code: string;
}

const MOST_REPORTED = 20;
const MOST_CODE_CHARACTERS = 300;
/** Looking for edited lines compares every pair. */
const MOST_COMPARED = 200;

/**
 * The matches that the work brought in. Whole files are searched, so that a pattern can see what surrounds a line.
 * A match that was there before does not count, even if its line was moved to another file, indented or edited.
 */
export async function newMatches(
  patterns: string | string[],
  scope: MatchScope,
  attempt: Attempt,
  signal: AbortSignal,
): Promise<CodeMatch[]> {
  const paths = attempt.changes.map(({ path }) => path).filter(folderMatcher(listOf(scope.file ?? scope.when ?? "**")));
  const matchesIn = async (state: "start" | "result") => {
    const texts = await Promise.all(
      paths.map(async (path) => withPlainLineEnds((await attempt.read(path, state)) ?? "")),
    );
    return matchesOf(listOf(patterns), scope, paths, texts, signal);
  };
  let added = await matchesIn("result");
  if (added.length === 0) return [];
  let gone = await matchesIn("start");
  [added, gone] = withoutPairs(added, gone, ({ path, code }) => `${path}\0${code}`);
  [added, gone] = withoutPairs(added, gone, ({ code }) => code);
  gone = gone.slice(0, MOST_COMPARED);
  return added.filter(({ path, code }, at) => {
    const earlier = at < MOST_COMPARED ? gone.findIndex((old) => old.path === path && isEditOf(old.code, code)) : -1;
    return earlier < 0 || !gone.splice(earlier, 1);
  });
}

const isEditOf = (old: string, now: string): boolean =>
  old.includes(now) || now.includes(old) || distance(old, now) <= 0.4 * Math.max(old.length, now.length);

/** What is left of each list once each match has cancelled one of the other list that has the same key. */
function withoutPairs(
  added: CodeMatch[],
  gone: CodeMatch[],
  keyOf: (match: CodeMatch) => string,
): [CodeMatch[], CodeMatch[]] {
  const unpaired = new Map<string, CodeMatch[]>();
  for (const match of gone) unpaired.get(keyOf(match))?.push(match) ?? unpaired.set(keyOf(match), [match]);
  return [added.filter((match) => !unpaired.get(keyOf(match))?.pop()), [...unpaired.values()].flat()];
}

/** One match at most starts on a line. `unless` sees its lines, and the comment that stands right above them. */
async function matchesOf(
  patterns: string[],
  { ignore, inside, notInside, unless }: MatchScope,
  paths: string[],
  texts: string[],
  signal: AbortSignal,
): Promise<CodeMatch[]> {
  const searched = texts.map((text, at) => blanked(text, extname(paths[at] ?? ""), listOf(ignore)));
  const spans = await findMatches(patterns, searched, signal);
  const found = paths.flatMap((path, at) => {
    const text = texts[at] ?? "";
    const own = spans.flatMap((byText) => byText[at] ?? []).sort(([a], [b]) => a - b);
    const lines = own.length > 0 ? text.split("\n") : [];
    const blocks = own.length > 0 && (inside || notInside) ? blocksAround(text, extname(path)) : [];
    let [line, lineEnd, last] = [0, lines[0]?.length ?? 0, -1];
    return own.flatMap(([from, to]) => {
      // `^\s+` also takes the empty lines above.
      const start = from + Math.max(0, text.slice(from, to).search(/\S/));
      while (lineEnd < start) lineEnd += 1 + (lines[++line]?.length ?? 0);
      if (line === last) return [];
      last = line;
      const end = line + text.slice(start, to).trimEnd().split("\n").length;
      let top = line;
      while (top > line - MOST_COMMENT_LINES && COMMENT_LINE.test(lines[top - 1] ?? "")) top--;
      const code = clip(lines.slice(line, end).join(" ").replace(/\s+/g, " ").trim(), MOST_CODE_CHARACTERS);
      return { path, line: line + 1, code, context: lines.slice(top, end).join("\n"), around: blocks[line] ?? "" };
    });
  });
  const holding = async (wanted: string | string[] | undefined, part: "context" | "around") => {
    const parts = found.map((match) => match[part]);
    const counts = await countMatches(listOf(wanted), parts, signal);
    return parts.map((_, at) => counts.some((byText) => byText[at]));
  };
  const excused = await holding(unless, "context");
  const [within, sheltered] = [await holding(inside, "around"), await holding(notInside, "around")];
  return found.filter((_, at) => !excused[at] && !sheltered[at] && (!inside || within[at]));
}

const MOST_DEPTH = 30;

/** For each line, the lines that open the blocks around it, without their indentation. Indentation tells which. */
function blocksAround(text: string, ending: string): string[] {
  const lines = text.split("\n");
  const open: { indent: number; heading: string }[] = [];
  return blanked(text, ending, ["comments", "strings"])
    .split("\n")
    .map((code, at) => {
      const indent = code.search(/\S/);
      // The end of a long string or of a list of parameters, or a brace on its own line, closes no block.
      const opens = indent >= 0 && !/^\s*([)\]{`]|"""|''')/.test(code);
      while (opens && (open.at(-1)?.indent ?? -1) >= indent) open.pop();
      const around = open.slice(-MOST_DEPTH).map(({ heading }) => heading);
      if (opens) open.push({ indent, heading: clip(lines[at]?.trim() ?? "", MOST_CODE_CHARACTERS) });
      return around.join("\n");
    });
}

const MOST_COMMENT_LINES = 10;
const COMMENT_LINE = /^\s*(#|\/\/|\/?\*|--)/;

const quoted = (quote: string): string => String.raw`${quote}(?:\\[^]|[^\\${quote}\n])*${quote}?`;
const long = (quote: string): string => String.raw`${quote}(?:\\[^]|[^\\])*?(?:${quote}|\\?$)`;
const SLASHES = String.raw`\/\/.*|\/\*[^]*?(?:\*\/|$)`;
const syntax = (endings: string, comment: string, ...strings: string[]): [string, RegExp][] =>
  endings.split(" ").map((ending) => [`.${ending}`, new RegExp(`(${comment})|${strings.join("|")}`, "g")]);

/** By a file's ending, what finds its comments (the first group) and its strings. */
const SYNTAXES = new Map([
  ...syntax("py pyi toml", "#.*", long('"""'), long("'''"), quoted('"'), quoted("'")),
  ...syntax("rb sh bash yaml yml", String.raw`(?<!\S)#.*`, quoted('"'), quoted("'")),
  ...syntax("js jsx mjs cjs ts tsx mts cts php", SLASHES, long("`"), quoted('"'), quoted("'")),
  ...syntax("go", SLASHES, "`[^`]*`?", quoted('"'), quoted("'")),
  ...syntax("c h cc cpp hpp cs java kt scala swift rs", SLASHES, long('"""'), quoted('"'), String.raw`'\\?.'`),
]);

/** Comments and the insides of strings become spaces, so that everything else stays where it is. */
function blanked(text: string, ending: string, parts: ("comments" | "strings")[]): string {
  const tokens = SYNTAXES.get(ending);
  if (!tokens || parts.length === 0) return text;
  return text.replace(tokens, (token, comment?: string) => {
    if (!parts.includes(comment ? "comments" : "strings")) return token;
    const edge = comment ? 0 : /^("""|''')/.test(token) ? 3 : 1;
    return token.replace(/[^\n]/g, (unit, at) => (at < edge || at >= token.length - edge ? unit : " "));
  });
}
