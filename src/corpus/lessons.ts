import { addedLines, type Lesson, lineHashes, type WorkMarks, workOn } from "../domain/lesson.ts";
import type { Host, Project } from "../domain/project.ts";
import { readLearnings } from "../store/learnings.ts";
import { readLessons } from "../store/lessons.ts";
import { git } from "./git.ts";
import { readTasks } from "./load.ts";

/** The lessons that a model may read, the most often seen first. A commit can be held out after its lesson was found. */
export async function usableLessons(project: Project, host: Host): Promise<Lesson[]> {
  const lessons = await readLessons(project.home);
  if (lessons.length === 0) return [];
  const isHeldOut = await heldOutWork(project, host);
  return lessons
    .filter(({ work }) => !work.some(isHeldOut))
    .map(({ id, text, seen, quotes }) => ({ id, text, seen, quotes }));
}

/** The notes for a bundle, each as one line of JSON. Lessons and typed notes each have a claim to half of the room. */
export async function notesFor(project: Project, host: Host): Promise<string[]> {
  const most = project.config.evidence.learnings;
  const typed = await readLearnings(project.home);
  const lessons = (await usableLessons(project, host)).slice(0, Math.max(Math.ceil(most / 2), most - typed.length));
  return [
    ...lessons.map(({ id, text, seen, quotes }) => JSON.stringify({ lesson: id, note: text, seen, quotes })),
    ...typed.slice(Math.max(0, typed.length - (most - lessons.length))),
  ];
}

/** Gives a test of whether a session or a pull request was work on the commit of a held-out or sealed task. */
export async function heldOutWork(project: Project, host: Host): Promise<(work: WorkMarks) => boolean> {
  const tests: ((work: WorkMarks) => boolean)[] = [];
  for (const { split, provenance, commit } of await readTasks(project)) {
    if (split === "train" || !provenance?.commit) continue;
    tests.push(workOn(await marksOf(host, commit?.repo ?? project.config.repo, provenance.commit)));
  }
  return (work) => tests.some((test) => test(work));
}

async function marksOf(host: Host, repo: string, id: string): Promise<WorkMarks> {
  // A shallow clone may lack the commit. Its id is then all that is known.
  const read = (...args: string[]): Promise<string> => git(host, repo, args).then(String, () => "");
  const [listing, diff] = await Promise.all([
    read("rev-list", "--format=%s", "--end-of-options", `${id}^..${id}`),
    read("diff-tree", "-p", "-U0", "-M", "--end-of-options", `${id}^`, id),
  ]);
  const subject = listing.split("\n")[1] ?? "";
  const [, branch] = /^Merge (?:pull request #\d+ from [^/]+\/|branch ')([^\s']+)/.exec(subject) ?? [];
  return {
    // All kinds of work happen on a main branch.
    branches: branch && !/^(main|master|develop|trunk)$/.test(branch) ? [branch] : [],
    pulls: (subject.match(/(?<=^Merge pull request #)\d+|(?<=\(#)\d+(?=\)$)/g) ?? []).map(Number),
    commits: [id, ...(listing.match(/(?<=^commit )[0-9a-f]{40,}$/gm) ?? [])],
    lines: lineHashes(addedLines(diff)),
  };
}
