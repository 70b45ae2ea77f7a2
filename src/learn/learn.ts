import type { CommandOutput } from "../cli/perform.ts";
import { heldOutWork, usableLessons } from "../corpus/lessons.ts";
import { digestOfJson } from "../domain/digest.ts";
import { UserError } from "../domain/errors.ts";
import type { WorkMarks } from "../domain/lesson.ts";
import type { Host, Project } from "../domain/project.ts";
import { plural } from "../domain/words.ts";
import { type Citation, type FoundLesson, readFoundLessons, writeFoundLessons } from "../store/lessons.ts";
import { withHome } from "../store/run.ts";
import { describeWriting, promptFor, Writer, type WriterOptions } from "../write/writer.ts";
import { citationsOf, excerptFiles, lessonsJob } from "./claims.ts";
import { excerpter, type Harvest, type Moment, within } from "./excerpts.ts";
import { listLessons } from "./lessons.ts";
import { logFiles, logFolders, sessionsOf } from "./logs/find.ts";
import { harvestLogs } from "./logs/harvest.ts";
import { fetchComments, harvestReviews, readComments } from "./reviews.ts";

export interface LearnOptions extends WriterOptions {
  /** Files and folders, or true for the CLIs' own. */
  fromLogs?: string[] | true;
  /** A file, or true to ask `gh`. */
  fromReviews?: string | true;
  checkout?: string[];
  maxKb: number;
  dryRun?: boolean;
}

/** A lesson must come up in this many sessions or pull requests. */
const LEAST_OCCASIONS = 2;

/** Has the writer read excerpts of logs and reviews, and stores the lessons whose evidence holds. */
export async function learnLessons(project: Project, host: Host, options: LearnOptions): Promise<CommandOutput> {
  const { home } = project;
  const { moments, occasions } = await gather(project, host, options);
  const excerpts = excerptFiles(moments);
  const digest = digestOfJson(excerpts);
  const before = await readFoundLessons(home);
  const usable = await usableLessons(project, host);
  const isNew = !before.read.includes(digest);
  if (!isNew || new Set(moments.map(({ occasion }) => occasion)).size < (usable.length > 0 ? 1 : LEAST_OCCASIONS)) {
    const { result, text } = await listLessons(project, host);
    const why = isNew
      ? "A lesson needs excerpts of two sessions or pull requests."
      : "Nothing is new since the last time.";
    return { result: { ...result, added: [], dropped: [] }, text: `${why} Nothing was sent.\n\n${text}` };
  }

  const writer = new Writer(project, host, options);
  const job = lessonsJob(excerpts, [...usable, ...before.lessons.filter(({ forgotten }) => forgotten)]);
  if (options.dryRun) {
    const [quote, prompt] = [await writer.quote([job]), promptFor(job, writer.agent)];
    const files = Object.entries(job.files).map(([path, text]) => `--- ${path}\n${text}`);
    const text = [job.prompt, ...files, `Nothing was sent or stored. ${describeWriting(quote)}`].join("\n\n");
    return { result: { dryRun: true, quote, prompt, files: job.files }, text };
  }
  const claims = (await writer.write([job])).flatMap(({ lessons }) => lessons);

  const added: string[] = [];
  const dropped: { id: string; why: string }[] = [];
  await withHome(home, async () => {
    const found = await readFoundLessons(home);
    const lessons = new Map(found.lessons.map((lesson) => [lesson.id, lesson]));
    for (const claim of claims) {
      const { id } = claim;
      const known = usable.find((lesson) => lesson.id === id);
      // A withheld lesson of the same id gives way, since this one rests on other evidence.
      const earlier = known || added.includes(id) ? lessons.get(id) : undefined;
      const cited = citationsOf(claim, moments);
      const evidence = onePerOccasion([...(earlier?.evidence ?? []), ...cited]);
      if (!known && lessons.get(id)?.forgotten) dropped.push({ id, why: "it was forgotten" });
      else if (!known && evidence.length < LEAST_OCCASIONS) {
        const untrue = claim.evidence.length - cited.length;
        const why = untrue > 0 ? `the excerpts do not bear out ${plural(untrue, "citation")}` : "it does not recur";
        dropped.push({ id, why });
      } else {
        const written = { id, text: known?.text ?? host.redact(claim.text), model: writer.agent.model };
        lessons.set(id, { ...written, ...earlier, evidence });
        if (!known && !earlier) added.push(id);
      }
    }
    const all = [...lessons.values()];
    const marks = marksOf(all, { ...found.occasions, ...Object.fromEntries(occasions) });
    await writeFoundLessons(home, {
      ...found,
      read: [...found.read.slice(-20), digest],
      lessons: all,
      occasions: marks,
    });
  });

  const { result, text } = await listLessons(project, host);
  const lines = [
    `Found ${plural(added.length, "new lesson")}.`,
    ...dropped.map(({ id, why }) => `Dropped ${id}: ${why}.`),
  ];
  return { result: { ...result, added, dropped }, text: `${lines.join("\n")}\n\n${text}` };
}

/** The moments to send, session by session. None is of work on a held-out commit. */
async function gather(project: Project, host: Host, options: LearnOptions) {
  const harvests = await harvest(project.config.repo, host, options);
  const occasions = new Map(harvests.flatMap((each) => [...each.occasions]));
  const isHeldOut = await heldOutWork(project, host);
  const withheld = new Set([...occasions].flatMap(([id, marks]) => (isHeldOut(marks) ? id : [])));
  const lists = harvests.flatMap((each) =>
    each.lists.map((list) => list.filter(({ occasion }) => !withheld.has(occasion))),
  );
  const order = (moment: Moment): string => `${moment.occasion} ${moment.at}`;
  const moments = within(lists, options.maxKb * 1000).sort((a, b) => order(a).localeCompare(order(b), "en"));

  for (const line of harvests.flatMap(({ said }) => said)) options.say(line);
  if (withheld.size > 0) options.say(`Withheld ${withheld.size} of them, as work on the commits of held-out tasks.`);
  const more = lists.flat().length - moments.length;
  options.say(
    `Chose ${plural(moments.length, "excerpt")}.${more > 0 ? ` ${more} older ones do not fit in --max-kb.` : ""}`,
  );
  return { moments, occasions };
}

async function harvest(repo: string, host: Host, options: LearnOptions): Promise<Harvest[]> {
  const { fromLogs, fromReviews, checkout = [], signal } = options;
  const excerpt = excerpter(host.redact);
  const harvests: Harvest[] = [];
  if (fromReviews) {
    const comments = await (fromReviews === true ? fetchComments(host, repo, signal) : readComments(fromReviews));
    harvests.push(harvestReviews(comments, excerpt));
  }
  if (fromLogs) {
    const files = await logFiles(fromLogs === true ? logFolders(host) : fromLogs);
    if (files.length === 0 && !fromReviews) {
      throw new UserError({
        code: "no-logs",
        message: `There are no logs in ${fromLogs === true ? "the folders of Claude Code and Codex" : fromLogs.join(", ")}.`,
        hint: "Give --from-logs the folder that holds the .jsonl files, or set CLAUDE_CONFIG_DIR or CODEX_HOME.",
      });
    }
    harvests.push(await harvestLogs(files, { isOurs: await sessionsOf(host, repo, checkout), excerpt, signal }));
  }
  return harvests;
}

const onePerOccasion = (citations: Citation[]): Citation[] =>
  citations.filter(({ occasion }, at) => citations.findIndex((other) => other.occasion === occasion) === at);

function marksOf(lessons: FoundLesson[], all: Record<string, WorkMarks>): Record<string, WorkMarks> {
  const cited = new Set(lessons.flatMap(({ evidence }) => evidence.map(({ occasion }) => occasion)));
  return Object.fromEntries(Object.entries(all).filter(([occasion]) => cited.has(occasion)));
}
