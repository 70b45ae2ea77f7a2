export const literalRegex = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

const [START, END] = ["(?<![^])", "(?![^])"];

/** Python's and .NET's spellings of named groups and of the ends of the text. */
const FOREIGN_TOKENS: Record<string, string> = { "(?P<": "(?<", "\\A": START, "\\Z": END, "\\z": END };

export const fromForeignRegex = (pattern: string): string =>
  pattern.replace(/\(\?P<|\\./g, (token) => FOREIGN_TOKENS[token] ?? token);

/** For a tool in which `^` and `$` mean the ends of the whole text, unless the flag m is given or starts the pattern. */
export function wholeTextRegex(pattern: string, flags = ""): string {
  const [prefix = "", inline = ""] = /^\(\?([imsu]+)\)/.exec(pattern) ?? [];
  const all = [...new Set(flags + inline)].join("");
  const anchors: Record<string, string> = all.includes("m") ? {} : { "^": START, $: END };
  const kept = all.replace(/[^isu]/g, "");
  const body = pattern
    .slice(prefix.length)
    .replace(/\\.|\[(?:\\.|[^\]\\])*\]|[$^]/g, (token) => anchors[token] ?? token);
  return (kept && `(?${kept})`) + body;
}
