import { pathMatcher, type Targets } from "./targets.ts";

/** The targets under test, and the rules of their repository on what may be written where. */
export interface Incumbent {
  targets: Targets;
  globs: string[];
  /** Paths that are never targets, whatever the globs say. */
  concealed: string[];
  /** Each group lists files or folders that hold the same thing, and so change together. */
  mirrors: string[][];
  /** Targets that are symbolic links. */
  links: string[];
}

export const isUnder = (prefix: string, path: string): boolean => path === prefix || path.startsWith(`${prefix}/`);

/** `path` and every other place that holds a copy of it, sorted. */
export function copiesOf({ mirrors }: Pick<Incumbent, "mirrors">, path: string): string[] {
  const copies = new Set([path]);
  // A group is used once, so that a folder mirrored into itself cannot go on for ever.
  const unused = new Set(mirrors);
  for (const copy of copies) {
    for (const group of unused) {
      const prefix = group.find((place) => isUnder(place, copy));
      if (prefix === undefined) continue;
      unused.delete(group);
      for (const place of group) copies.add(place + copy.slice(prefix.length));
    }
  }
  return [...copies].sort();
}

/** Whether a path is a target, or the mirror of one. */
export function targetMatcher(incumbent: Omit<Incumbent, "targets" | "links">): (path: string) => boolean {
  const matches = pathMatcher(incumbent.globs);
  const barred = (path: string): boolean =>
    incumbent.concealed.some((prefix) => isUnder(prefix, path)) || /(^|\/)(\.git|node_modules)(\/|$)/.test(path);
  return (path) => !barred(path) && copiesOf(incumbent, path).some((copy) => matches(copy));
}
