import { readFileSync } from "node:fs";
import ignore, { type Ignore } from "ignore";
import { below, yieldIfBusy } from "./files.ts";
import { asFolder, EMPTY, entryAt, type Folder, type TreeEntry } from "./tree.ts";

interface IgnoreRules {
  /** Its .gitignore files are the rules. */
  rules: Folder;
  /** No rule applies to these. */
  tracked: Folder;
  /** Ignored paths that stay all the same. */
  keep?: (path: string) => boolean;
  /** Hears of each ignored path that `after` had in another state. */
  onUndone?: (path: string) => void;
}

type Trees = Record<"before" | "after" | "rules" | "tracked", TreeEntry | undefined>;

/** `after`, with every path that git would ignore as `before` has it. */
export async function withoutIgnored(
  before: Folder,
  after: Folder,
  { rules, tracked, keep, onUndone }: IgnoreRules,
): Promise<Folder> {
  async function filterFolder(path: string, trees: Trees, outer: Ignore): Promise<Folder> {
    const patterns = withPatternsOf(path, asFolder(trees.rules), outer);
    const [old, now] = [asFolder(trees.before), asFolder(trees.after)];
    const entries = new Map<string, TreeEntry>();
    for (const name of new Set([...(now ?? EMPTY).entries.keys(), ...(old ?? EMPTY).entries.keys()])) {
      await yieldIfBusy();
      const inner = (entry: TreeEntry | undefined) => asFolder(entry)?.entries.get(name);
      const next = { before: inner(old), after: inner(now), rules: inner(trees.rules), tracked: inner(trees.tracked) };
      const isSettled = next.before === next.after || name === ".git";
      const entry = isSettled ? next.after : await filterEntry(below(path, name), next, patterns);
      if (entry) entries.set(name, entry);
    }
    return { ...(now ?? old ?? EMPTY), entries };
  }

  async function filterEntry(path: string, trees: Trees, patterns: Ignore): Promise<TreeEntry | undefined> {
    const sides = [trees.before, trees.after].filter((entry) => entry !== undefined);
    const isIgnored = (entry: TreeEntry) => patterns.ignores(entry.kind === "folder" ? `${path}/` : path);
    if (trees.tracked || !sides.some(isIgnored) || keep?.(path)) {
      return asFolder(trees.after) ? filterFolder(path, trees, patterns) : trees.after;
    }
    if (!keep || !sides.every(asFolder)) {
      onUndone?.(path);
      return trees.before;
    }
    const folder = await filterFolder(path, trees, patterns);
    return folder.entries.size > 0 ? folder : trees.before;
  }

  return filterFolder("", { before, after, rules, tracked }, noPatterns());
}

/** Whether a `!` pattern of the tree names this file, which overrules every list outside the tree. */
export function isReincluded(tree: Folder, path: string): boolean {
  const folders = path.split("/").map((_, depth, names) => names.slice(0, depth).join("/"));
  const patterns = folders.reduce(
    (outer, folder) => withPatternsOf(folder, folder ? asFolder(entryAt(tree, folder)) : tree, outer),
    noPatterns(),
  );
  return patterns.test(path).unignored;
}

/** A pattern that matches this path alone. */
export const literalPattern = (path: string): string => `/${path.replace(/[\\*?[ ]/g, "\\$&")}`;

const noPatterns = (): Ignore => ignore({ ignorecase: false, allowRelativePaths: true });

/** An inner file's patterns are rewritten to start at the top, so that they can overrule the outer ones. */
function withPatternsOf(path: string, folder: Folder | undefined, outer: Ignore): Ignore {
  const file = folder?.entries.get(".gitignore");
  if (file?.kind !== "file") return outer;
  const lines = new TextDecoder().decode(readFileSync(file.source)).split(/\r?\n/);
  const fromTop = (line: string): string => {
    const [, negation, pattern = ""] = /^(!?)(.*)$/s.exec(line) ?? [];
    const anchored = /\/./.test(pattern.trimEnd());
    return `${negation}${literalPattern(path)}/${anchored ? pattern.replace(/^\//, "") : `**/${pattern}`}`;
  };
  const patterns = lines.filter((line) => line.trim() && !line.startsWith("#"));
  return noPatterns()
    .add(outer)
    .add(path ? patterns.map(fromTop) : patterns);
}
