import { randomUUID } from "node:crypto";
import { project, shell } from "../support/project.ts";
import { writeFiles } from "../support/scratch.ts";

export const jsonl = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");

export const person = (content, more = {}) => ({ type: "user", message: { content }, ...more });
export const agent = (text) => ({ type: "assistant", message: { content: [{ type: "text", text }] } });
export const call = (name, input, content = "", is_error = false) => [
  { type: "assistant", message: { content: [{ type: "tool_use", id: "call", name, input }] } },
  person([{ type: "tool_result", tool_use_id: "call", content, is_error }]),
];

/** The records of a Claude Code session in which the agent has answered once. */
export function session(cwd, ...records) {
  const sessionId = randomUUID();
  return [person("Please do the task."), agent("Done."), ...records.flat()].map((record, at) => ({
    ...{ uuid: randomUUID(), sessionId, cwd, timestamp: new Date(Date.UTC(2026, 0, 1, 0, 0, at)).toISOString() },
    ...record,
  }));
}

/** A review comment as GitHub's REST API gives it. */
export const comment = (pull, body, more = {}) => ({
  body,
  user: { login: "someone", type: "User" },
  author_association: "MEMBER",
  pull_request_url: `https://api.github.com/repos/team/shop/pulls/${pull}`,
  html_url: `https://github.com/team/shop/pull/${pull}#discussion_r${randomUUID()}`,
  created_at: "2026-01-01T00:00:00Z",
  path: "src/cart.js",
  diff_hunk: "@@ -1 +1 @@\n-a\n+b",
  ...more,
});

/** Claims one lesson, and cites every excerpt that has the word "alpha". */
export const CITER = `echo 'lessons: [{ id: say-alpha, text: Always say alpha., evidence: [' > output.yaml
sed -n 's/^{"id":"\\(e[0-9]*\\)".*alpha.*/  { excerpt: \\1, quote: alpha },/p' /evidence/excerpts-* >> output.yaml
echo '  ] }]' >> output.yaml`;

/** A project whose proposer is `script`. Logs go to the home that its command is given. */
export function learner(script = CITER, { config, ...shape } = {}) {
  const own = project({ ...shape, config: { proposer: shell(script, "writer-1"), ...config } });
  return {
    ...own,
    log: (name, records) =>
      writeFiles(own.evolve.env.HOME, { [`.claude/projects/shop/${name}.jsonl`]: jsonl(records) }),
    /** The excerpts that the writer would get. */
    sent: async (...flags) => excerptsOf(await own.json("learn", "--dry-run", ...flags)),
  };
}

export const excerptsOf = ({ files = {} }) =>
  Object.entries(files)
    .filter(([path]) => path.startsWith("excerpts"))
    .flatMap(([, text]) => text.trim().split("\n"))
    .map((line) => JSON.parse(line));
