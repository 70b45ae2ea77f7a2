import { z } from "zod";
import { seedFrom } from "./random.ts";

/** A rule that people had to tell the agent more than once. */
export interface Lesson {
  id: string;
  text: string;
  /** In how many sessions and pull requests. */
  seen: number;
  /** A few of the corrections, redacted. A lesson from the committed file alone has none. */
  quotes: string[];
}

export const lessonIdSchema = z
  .string()
  .max(60)
  .regex(/^[a-z0-9]+(-[a-z0-9]+)*$/, "expected lowercase words joined by hyphens, such as use-pnpm");

export const lessonTextSchema = z.string().trim().min(1).max(600);

/** What ties a session, a pull request or a commit to one piece of work. */
export const workMarksSchema = z.object({
  pulls: z.array(z.int()),
  branches: z.array(z.string()),
  /** Ids, which may be abbreviated. */
  commits: z.array(z.string()),
  /** Hashes of the lines that it wrote. These outlast a squash or a rebase. */
  lines: z.array(z.number()),
});
export type WorkMarks = z.infer<typeof workMarksSchema>;

/** Shorter lines are found in any change. */
const SHORTEST_LINE = 24;

export const lineHashes = (text: string): number[] =>
  text
    .split("\n")
    .map((line) => line.replace(/\s+/g, ""))
    .filter((line) => line.length >= SHORTEST_LINE)
    .map(seedFrom);

export const addedLines = (diff: string): string => (diff.match(/(?<=^\+)(?!\+\+ ).*/gm) ?? []).join("\n");

/** Gives a test of whether a session or a pull request was work on this commit. */
export function workOn(commit: WorkMarks): (work: WorkMarks) => boolean {
  const added = new Set(commit.lines);
  return ({ pulls, branches, commits, lines }) => {
    const fewer = Math.min(lines.length, added.size);
    const shared = lines.filter((line) => added.has(line)).length;
    return (
      pulls.some((pull) => commit.pulls.includes(pull)) ||
      branches.some((branch) => commit.branches.includes(branch)) ||
      commits.some((own) => commit.commits.some((id) => id.startsWith(own) || own.startsWith(id))) ||
      (fewer > 0 && shared >= Math.max(Math.min(3, fewer), fewer / 10))
    );
  };
}
