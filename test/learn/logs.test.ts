import { join } from "node:path";
import { execaSync } from "execa";
import { expect, test } from "vitest";
import { redactor } from "../../src/domain/redact.ts";
import { excerpter, within } from "../../src/learn/excerpts.ts";
import { logFiles, sessionsOf } from "../../src/learn/logs/find.ts";
import { harvestLogs } from "../../src/learn/logs/harvest.ts";
import { commit, git, scratch, testHost } from "../support/scratch.ts";
import { agent, call, jsonl, person, session } from "./support.ts";

const excerpt = excerpter(redactor(["key-from-the-environment"]));

async function read(files, folder = scratch(files)) {
  const found = await harvestLogs(await logFiles([folder]), { isOurs: ({ cwd }) => cwd === "/shop", excerpt });
  const [turns, failures] = found.lists;
  return { ...found, turns, failures, typed: turns.map(({ shown }) => shown.person).sort() };
}

test("of Claude Code's log, only what a person typed after the agent acted is taken", async () => {
  const queue = (operation, content) => ({ type: "queue-operation", operation, content });
  const queued = (prompt, kind) => ({
    type: "attachment",
    attachment: { type: "queued_command", prompt, origin: { kind } },
  });
  const refusal = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n";
  const records = session(
    "/shop",
    person("1 typed\u2028plainly <system-reminder>not typed</system-reminder>"),
    call("Bash", { command: "npm install" }, `${refusal}2 with a refusal`, true),
    [agent("Next."), person([{ type: "text", text: "[Request interrupted by user]" }]), person("3 after a stop")],
    [agent("Next."), queued("4 during a turn", "human"), queued("From another session", "peer")],
    [queue("enqueue", "Taken back again"), queue("popAll"), queue("enqueue", "5 in an old release"), queue("remove")],
    person("6 behind an SDK", { entrypoint: "sdk-ts", origin: { kind: "human" } }),
    person("7 <my-button> is the one to use"),
    person("Base directory for this skill", { isMeta: true }),
    person("This session is being continued", { isCompactSummary: true }),
    person("Implement the following plan", { planContent: "plan" }),
    person("<command-name>/clear</command-name>"),
    person("<task-notification>\nA task ended\n</task-notification>"),
    person("Stop hook feedback:\nLint failed"),
    person("yes"),
  );
  const damaged = `\uFEFF${jsonl(records).replaceAll("\n", "\r\n")}null\n${"x".repeat(9e6)}\n{"type":"us`;
  const { typed, turns } = await read({ "a.jsonl": damaged });
  expect(typed).toEqual([
    ...["1 typed plainly", "2 with a refusal", "3 after a stop", "4 during a turn", "5 in an old release"],
    ...["6 behind an SDK", "7 <my-button> is the one to use"],
  ]);
  expect(turns.slice(0, 2).map(({ shown }) => shown)).toEqual([
    { agent: "Next.", person: "3 after a stop", stopped: true },
    { agent: "[Bash] npm install", person: "2 with a refusal", stopped: true },
  ]);
});

test("copies are one session, and headless runs, subagents and other projects are none", async () => {
  const failure = call("Bash", { command: "cd app && npm test" }, "Exit code 1\nUse pnpm (line 3)", true);
  const first = session("/shop", person("Use pnpm here."), failure);
  const marked = (marks) =>
    session("/shop", person("Nobody typed this."), failure).map((one) => ({ ...one, ...marks }));
  const files = {
    "a.jsonl": jsonl(first),
    "fork.jsonl": jsonl([...first, ...session("/shop", person("And keep it short.")).slice(2)]),
    "resumed.jsonl": jsonl(first.slice(1).map((record) => ({ ...record, sessionId: "new" }))),
    "headless.jsonl": jsonl(marked({ entrypoint: "sdk-cli" })),
    "a/subagents/agent-1.jsonl": jsonl(marked({ isSidechain: true, sessionId: first[0].sessionId })),
    "other.jsonl": jsonl(session("/other", person("Of another project."), failure)),
  };
  const one = await read(files);
  expect(one.typed).toEqual(["And keep it short.", "Use pnpm here."]);
  expect(one.failures).toEqual([]);
  expect(one.said.join("\n")).toMatch(/1 session in 6 logs.*1 log of other folders.*2 logs of headless/s);

  const again = [
    call("Bash", { command: "npm test" }, "Exit code 1\nUse pnpm (line 9)", true),
    call("Bash", { command: "npm test --force" }),
  ];
  const { failures } = await read({ ...files, "b.jsonl": jsonl(session("/shop", ...again)) });
  expect(failures.map(({ shown }) => shown)).toEqual([
    { command: "cd app && npm test", error: "Use pnpm (line 3)", sessions: 2 },
    { command: "npm test", error: "Use pnpm (line 9)", next: "npm test --force", sessions: 2 },
  ]);
});

test("Codex's older logs are read, compressed or not", async () => {
  const record = (type, payload) => ({ timestamp: "2026-01-01T00:00:00Z", type, payload });
  const log = (header, message, input, output) =>
    jsonl([
      record("session_meta", { cwd: "/shop", source: "cli", ...header }),
      record("event_msg", { type: "user_message", message: "Please do the task." }),
      record("response_item", { type: "function_call", call_id: "c", arguments: JSON.stringify(input) }),
      record("response_item", { type: "function_call_output", call_id: "c", output }),
      record("response_item", { type: "message", role: "user", content: [{ text: "# AGENTS.md instructions" }] }),
      record("event_msg", { type: "turn_aborted" }),
      record("event_msg", { type: "user_message", message }),
    ]);
  const wrapped = JSON.stringify({ output: "No rule", metadata: { exit_code: 2 } });
  const plain = [{ cmd: "make" }, "Wall time: 0.1\nProcess exited with code 2\nOutput:\nNo rule"];
  const folder = scratch({
    "a.jsonl": log({ id: "a" }, "Use just, not make.", { command: ["bash", "-lc", "make"] }, wrapped),
    "b.jsonl": log({ id: "b" }, "## Open tabs:\n- x\n\n## My request for Codex:\n不要用 make", ...plain),
    "c.jsonl": log({ id: "c", forked_from_id: "a" }, "Use just, not make.", ...plain),
    "d.jsonl": log({ id: "d", source: "exec" }, "Nobody typed this.", ...plain),
    "e.jsonl": log({ id: "e", source: { subagent: "review" } }, "Nobody typed this.", ...plain),
    "f.jsonl.zst": "damaged",
  });
  execaSync("zstd", ["--rm", join(folder, "b.jsonl")]);
  const { turns, failures, said } = await read({}, folder);
  expect(turns.map(({ shown }) => shown)).toEqual([
    { agent: "[shell] make", person: "Use just, not make.", stopped: true },
    { agent: "[shell] make", person: "不要用 make", stopped: true },
  ]);
  expect(failures.map(({ shown }) => shown)).toEqual(Array(2).fill({ command: "make", error: "No rule", sessions: 2 }));
  expect(said.at(-1)).toMatch(/Could not read 1 log.*f.jsonl.zst/);
});

test("a session is the repository's in its worktrees, in a clone of its origin and in a named checkout", async () => {
  const [repo, worktree] = [scratch(), join(scratch(), "tree")];
  commit(repo);
  git(repo, "worktree", "add", "-q", worktree);
  git(repo, "remote", "add", "origin", "git@example.invalid:team/shop.git");
  const isOurs = await sessionsOf(testHost(), repo, ["/old/shop"]);
  for (const cwd of [repo, `${repo}/.claude/worktrees/gone`, worktree, "/old/shop/src"])
    expect(isOurs({ cwd })).toBe(true);
  expect(isOurs({ cwd: "/gone", remote: "https://example.invalid/team/shop" })).toBe(true);
  expect(isOurs({ cwd: `${repo}-2`, remote: "https://example.invalid/team/shop-2" })).toBe(false);
});

test("of very many turns the newest are kept, and fill the room", async () => {
  const turns = Array.from({ length: 10_500 }, (_, at) => person(`Correction ${at}`));
  const { lists } = await read({ "a.jsonl": jsonl(session("/shop", turns)) });
  expect(lists[0].length).toBeLessThan(10_000);
  expect(within(lists, 160).map(({ shown }) => shown.person)).toEqual(["Correction 10499", "Correction 10498"]);
});

test.each([
  "use key-from-the-environment now",
  "postgres://app:hunter22@db/shop",
  "DB_PASSWORD=hunter22",
  '{"client_secret": "hunter22 and more"}',
  "curl -u app:hunter22 db",
  "login --password hunter22",
  "mysql -u app -phunter22 shop",
  "DD_APP_KEY=hunter22 DB_PASS='hunter'",
  "the staging password is hunter22!",
  "https://hunter22hunter22@errors.example.invalid/4",
  "https://hooks.slack.com/services/T0/B0/hunter22",
  "https://files.example.invalid/a?sv=1&sig=hunter22%3D",
  "curl -H 'Cookie: a=1; sid=hunter22' db",
  "Authorization: token hunter22",
  "Authorization: Bearer hunter22hunter22",
  "eyJhbGciOiJIUzI1.eyJhunter22zdWIi.c2ln",
  `sk_live_${"hunter22".repeat(2)}`,
  `it is ${"Hunter22hunter22".repeat(2)}`,
  `${"a ".repeat(45)}ghp_${"hunter22".repeat(4)} ${"b ".repeat(200)}`,
])("a secret is redacted before the text is cut: %s", (text) => {
  expect(excerpt(text, 200)).toContain("[redacted]");
  expect(excerpt(text, 200)).not.toMatch(/hunter|key-from/);
});

test("ordinary text is not redacted", () => {
  const text = `Basic authentication: the token goes in src/Auth/TokenStore2.ts, as in ${"4e21007a".repeat(5)}.`;
  for (const plain of [text, "The key is missing. Read the token from oauth2.py, and the secret config2.yaml."])
    expect(excerpt(plain, 200)).toBe(plain);
});
