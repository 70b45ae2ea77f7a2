import { execa } from "execa";
import { z } from "zod";
import { messageOf, UserError } from "../domain/errors.ts";
import { jsonOf } from "../domain/json.ts";
import { addedLines, lineHashes, type WorkMarks } from "../domain/lesson.ts";
import { parseInput } from "../domain/parse.ts";
import type { Host } from "../domain/project.ts";
import { clip, plural } from "../domain/words.ts";
import { parseJson, readText, unreadable } from "../store/documents.ts";
import { bestFirst, type Excerpter, type Harvest, type Moment, saysEnough } from "./excerpts.ts";

const commentSchema = z.object({
  body: z.string(),
  /** Null for an account that was deleted. */
  user: z.object({ type: z.string() }).nullable(),
  author_association: z.string(),
  pull_request_url: z.string().regex(/\/pulls\/\d+$/, "expected an address that ends in /pulls/NUMBER"),
  html_url: z.string(),
  created_at: z.string(),
  path: z.string().default(""),
  diff_hunk: z.string().default(""),
  commit_id: z.string().nullish(),
  original_commit_id: z.string().nullish(),
});
type ReviewComment = z.infer<typeof commentSchema>;

const ENDPOINT = "repos/{owner}/{repo}/pulls/comments";
const SAVE = `gh api --paginate '${ENDPOINT}' > reviews.json`;
const [PAGES, PAGE_SIZE] = [10, 100];
const COLLABORATORS = ["OWNER", "MEMBER", "COLLABORATOR"];

/** The newest review comments of the repository that `gh` finds in this folder. */
export async function fetchComments({ env }: Host, repo: string, signal?: AbortSignal): Promise<ReviewComment[]> {
  const comments: ReviewComment[] = [];
  for (let page = 1; page <= PAGES && comments.length === (page - 1) * PAGE_SIZE; page++) {
    const path = `${ENDPOINT}?sort=created&direction=desc&per_page=${PAGE_SIZE}&page=${page}`;
    const own = { ...env, GH_FORCE_TTY: undefined, CLICOLOR_FORCE: undefined };
    const options = { cwd: repo, env: own, extendEnv: false, input: "", cancelSignal: signal, reject: false };
    const { failed, code, stdout, stderr } = await execa("gh", ["api", path], options);
    if (failed) {
      throw new UserError({
        code: "no-reviews",
        message:
          code === "ENOENT" ? "gh is not on PATH." : `gh could not list the review comments: ${clip(stderr, 400)}`,
        hint: `Install GitHub's CLI and run \`gh auth login\`. Or run \`${SAVE}\` elsewhere, and give --from-reviews that file.`,
      });
    }
    comments.push(...parseComments(stdout, "gh's answer"));
  }
  return comments;
}

export const readComments = async (file: string): Promise<ReviewComment[]> => parseComments(await readText(file), file);

/** `gh api` prints one list, a list for each page, a list of those with --slurp, or a comment a line with --jq. */
function parseComments(text: string, where: string): ReviewComment[] {
  const hint = `Expected pull request review comments, as \`${SAVE}\` saves them.`;
  if (!text.trim()) throw unreadable(`${where} is empty.`, hint);
  const whole = jsonOf(text) ?? jsonOf(`[${withCommas(text)}]`) ?? parseJson(text, where);
  try {
    return parseInput(z.array(commentSchema), [whole].flat(3), where);
  } catch (error) {
    throw unreadable(messageOf(error), hint);
  }
}

/** Puts a comma between values that follow each other. Strings are matched too, so that they are passed over. */
const withCommas = (text: string): string =>
  text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|[\]}](?=\s*[[{])/g, (found) => (found.length > 1 ? found : `${found},`));

export function harvestReviews(comments: ReviewComment[], excerpt: Excerpter): Harvest {
  const occasions = new Map<string, WorkMarks>();
  const moments = new Map<string, Moment>();
  let outsiders = 0;
  for (const comment of comments) {
    const { body, user, html_url: where, created_at: at, diff_hunk: hunk } = comment;
    const pull = Number(comment.pull_request_url.split("/").at(-1));
    const occasion = `pull request ${pull}`;
    const { commits = [], lines = [] } = occasions.get(occasion) ?? {};
    occasions.set(occasion, {
      pulls: [pull],
      branches: [],
      commits: [...new Set([...commits, comment.commit_id || [], comment.original_commit_id || []].flat())],
      lines: [...new Set([...lines, ...lineHashes(addedLines(hunk))])],
    });
    if (user?.type !== "User" || !COLLABORATORS.includes(comment.author_association)) {
      outsiders++;
      continue;
    }
    // A collaborator may quote an outsider, and does not see what an HTML comment hides.
    const own = body.replace(/<!--.*?-->/gs, "").replace(/^>.*/gm, "");
    // The comment is on the hunk's last line.
    const code = excerpt(hunk.split("\n").slice(-3).join("\n"), 200);
    const shown = { file: excerpt(comment.path, 120), code, reviewer: excerpt(own, 600) };
    if (saysEnough(own)) moments.set(where, { occasion, where, at, shown });
  }
  const said = [`Read ${plural(comments.length, "review comment")} on ${plural(occasions.size, "pull request")}.`];
  if (outsiders > 0)
    said.push(`Left out ${plural(outsiders, "comment")} by bots and by people who are not collaborators.`);
  return { lists: [[...moments.values()].sort(bestFirst)], occasions, said };
}
