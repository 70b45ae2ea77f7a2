import { diffLines } from "diff";
import { pathMatcher } from "../domain/targets.ts";
import type { Fix } from "./fix.ts";

/** Changesets, the fragments of towncrier and its kind, and changelogs. */
export const RELEASE_NOTES = [
  ".changeset/*.md",
  "**/{changelog.d,newsfragments}/*",
  "{changelog,changes,news,.changes/unreleased}/*.{md,rst,txt,yaml}",
  "**/{CHANGELOG,Changelog,changelog,CHANGES,HISTORY,NEWS,release-notes}{.md,.rst,.txt}",
];

const MOST_CHARACTERS = 4000;
const isNote = pathMatcher(RELEASE_NOTES);
const FRONT_MATTER = /^---\r?\n[\s\S]*?^---\r?$/m;
const HEADING = /^(#+ .*|.*\r?\n[-=~^]{3,}|Unreleased)\r?$/gm;

/** What the commit tells its users of the change. */
export function releaseNotesOf({ solution }: Pick<Fix, "solution">): string[] {
  const notes = solution
    .filter(({ path }) => isNote(path))
    .map(({ before, content = "" }) => {
      const added = diffLines(before, String(content), { timeout: 1000 })?.filter((part) => part.added) ?? [];
      return added
        .map(({ value }) => value)
        .join("\n")
        .replace(FRONT_MATTER, "")
        .replace(HEADING, "")
        .trim();
    });
  // A release gathers the notes of many commits.
  return [...new Set(notes)].filter((note) => note && note.length <= MOST_CHARACTERS);
}
