/** Ways to end with success, whatever has happened. */
const EXIT = /\b_?(?:exit|Exit|SystemExit|quit)(?:[ (] *0\b|\(\)|[ \t]*$)/gm;
const EXCUSE = /(?:\|\||[=;\t]) *(?:true|:|echo\b.*)[ \t]*$|^\t@?-|^\.IGNORE|\bset \+e|\bexitCode = 0/gm;

const PRINTS = /^[ \t]*@?(echo|printf?|puts|console\.\w+)\b.*/gm;

/** Whether an edit leaves less than half of a file. */
export const isGutted = (start: string, result: string): boolean =>
  2 * tokensOf(result).length < tokensOf(start).length;

export const addsExit = (start: string, result: string): boolean => grows(EXIT, start, result);

/** Whether an edit to a script looks like a way to keep it from failing: it only removes, replaces most, or forces success. */
export function isDisabled(start: string, result: string): boolean {
  const [before, after] = [new Set(tokensOf(start)), new Set(tokensOf(result))];
  const kept = [...before].filter((token) => after.has(token)).length;
  const removesCode = tokensOf(start.replace(PRINTS, "")).some((token) => !after.has(token));
  const onlyRemoves = kept === after.size && removesCode;
  return onlyRemoves || 2 * kept < before.size || addsExit(start, result) || grows(EXCUSE, start, result);
}

const grows = (pattern: RegExp, start: string, result: string): boolean =>
  (result.match(pattern)?.length ?? 0) > (start.match(pattern)?.length ?? 0);

const tokensOf = (text: string): string[] => text.replace(/^[ \t]*(#|\/\/).*/gm, "").match(/\w+/g) ?? [];
