import type { CommandOutput } from "../cli/perform.ts";
import { heldOutWork, usableLessons } from "../corpus/lessons.ts";
import { digestOfJson } from "../domain/digest.ts";
import { UserError } from "../domain/errors.ts";
import type { WorkMarks } from "../domain/lesson.ts";
import type { Host, Project } from "../domain/project.ts";
import { plural } from "../domain/words.ts";
import { readFoundLessons, workOf, writeFoundLessons } from "../store/lessons.ts";
import { withHome } from "../store/run.ts";
import { describeWriting, promptFor, Writer, type WriterOptions } from "../write/writer.ts";
import { excerptFiles, judgeClaims, LEAST_OCCASIONS, lessonsJob } from "./claims.ts";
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

/** Has the writer read excerpts of logs and reviews, and stores the lessons whose evidence holds. */
export async function learnLessons(project: Project, host: Host, options: LearnOptions): Promise<CommandOutput> {
  const { home } = project;
  const [before, usable] = [await readFoundLessons(home), await usableLessons(project, host)];
  const isHeldOut = await heldOutWork(project, host);
  const { moments, occasions } = choose(await harvest(project.config.repo, host, options), isHeldOut, options);
  const excerpts = excerptFiles(moments);
  const digest = digestOfJson(excerpts);
  const report = async (lines: string[], changes = { added: [], dropped: [] } as object): Promise<CommandOutput> => {
    const { result, text } = await listLessons(project, host);
    return { result: { ...result, ...changes }, text: `${lines.join("\n")}\n\n${text}` };
  };
  if (before.read.includes(digest)) return report(["Nothing was sent, since nothing is new."]);
  // One occasion can still add to a known lesson.
  if (new Set(moments.map(({ occasion }) => occasion)).size < (usable.length > 0 ? 1 : LEAST_OCCASIONS))
    return report(["Nothing was sent, since a lesson needs excerpts of two sessions or pull requests."]);

  const writer = new Writer(project, host, options);
  const forgotten = before.lessons.filter((lesson) => lesson.forgotten && !workOf(lesson, before).some(isHeldOut));
  const job = lessonsJob(excerpts, [...usable, ...forgotten]);
  if (options.dryRun) {
    const [quote, prompt] = [await writer.quote([job]), promptFor(job, writer.agent)];
    const files = Object.entries(job.files).map(([path, text]) => `--- ${path}\n${text}`);
    const text = [job.prompt, ...files, `Nothing was sent or stored. ${describeWriting(quote)}`].join("\n\n");
    return { result: { dryRun: true, quote, prompt, files: job.files }, text };
  }

  const claims = (await writer.write([job])).flatMap(({ lessons }) => lessons);
  const { added, dropped } = await withHome(home, async () => {
    const found = await readFoundLessons(home);
    const judged = judgeClaims(claims, { moments, usable, stored: found.lessons, model: writer.agent.model });
    await writeFoundLessons(home, {
      ...found,
      read: [...found.read.slice(-20), digest],
      lessons: judged.lessons,
      occasions: { ...found.occasions, ...Object.fromEntries(occasions) },
    });
    return judged;
  });
  const reasons = dropped.map(({ id, why }) => `Dropped ${id}: ${why}.`);
  return report([`Found ${plural(added.length, "new lesson")}.`, ...reasons], { added, dropped });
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

/** The moments to send, session by session. */
function choose(harvests: Harvest[], isHeldOut: (work: WorkMarks) => boolean, { maxKb, say }: LearnOptions) {
  const occasions = new Map(harvests.flatMap((each) => [...each.occasions]));
  const withheld = new Set([...occasions].flatMap(([id, marks]) => (isHeldOut(marks) ? id : [])));
  const lists = harvests
    .flatMap((each) => each.lists)
    .map((list) => list.filter(({ occasion }) => !withheld.has(occasion)));
  const order = (moment: Moment): string => `${moment.occasion} ${moment.at}`;
  const moments = within(lists, maxKb * 1000).sort((a, b) => order(a).localeCompare(order(b), "en"));

  for (const line of harvests.flatMap(({ said }) => said)) say(line);
  if (withheld.size > 0)
    say(`Left out ${withheld.size} of the sessions and pull requests, because they worked on held-out commits.`);
  const hasMore = lists.flat().length > moments.length;
  say(`Chose ${plural(moments.length, "excerpt")}.${hasMore ? " Older ones do not fit in --max-kb." : ""}`);
  return { moments, occasions };
}
