import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { lineHashes } from "../../src/domain/lesson.ts";
import { logFiles, logFolders } from "../../src/learn/logs/find.ts";
import { harvestLogs } from "../../src/learn/logs/harvest.ts";
import { runAgent } from "../agents/harness.ts";
import { testHost } from "../support/scratch.ts";
import { CLI_PATH, CLIS } from "./clis.ts";

const MODULES = "/opt/clis/node_modules";
const environment = {
  mounts: [{ from: join(CLI_PATH.split(":")[0], ".."), to: MODULES }],
  path: [`${MODULES}/@anthropic-ai/claude-code-linux-${process.arch}`, `${MODULES}/.bin`, "/opt/evolve"],
};
const GREETING = "A greeting that is long enough to tell apart.\n";
const TYPED = {
  first: [
    { say: "Add a greeting, please.", until: "Reply A" },
    { say: "Nein, bitte niemals npm verwenden.", until: "sleep 3" },
    // This one is typed while the command runs.
    { say: "И не трогай lock-файл.", until: "Reply C" },
  ],
  forked: [{ say: "Still wrong: keep it short.", until: "Reply D" }],
  second: [
    { say: "Add a farewell, please.", until: "Reply E" },
    { say: "npmではなくpnpmを使って。", until: "Reply F" },
  ],
  headless: "Nobody typed this one.",
};

test.each([
  ["claude", "claude-code", "anthropic"],
  ["codex", "codex", "openai"],
])("the logs of a person at %s give their corrections, once each", async (cli, kind, provider) => {
  const { agent, write } = CLIS[kind];
  const failing = { shell: "ls ./no-such-folder" };
  const greet = [failing, { shell: "ls ." }, write("/workspace/repo/greeting.txt", GREETING)];
  const replies = [
    [TYPED.first[0].say, [...greet, { text: "Reply A" }]],
    [TYPED.first[1].say, [{ shell: "sleep 3" }, { text: "Reply B" }]],
    [TYPED.first[2].say, [{ text: "Reply C" }]],
    [TYPED.forked[0].say, [{ text: "Reply D" }]],
    [TYPED.second[0].say, [failing, { text: "Reply E" }]],
    [TYPED.second[1].say, [{ text: "Reply F" }]],
    [TYPED.headless, [failing, { text: "Reply G" }]],
  ];
  // Each CLI also asks for a title: one without tools, and the other in a fixed format.
  const script = ({ text, tools, body }) =>
    (tools.length > 0 && !body.text?.format && replies.findLast(([said]) => text.includes(said))?.[1].shift()) || {};
  const command = ["/opt/evolve/node", "person.mjs", cli, JSON.stringify(TYPED)];
  const files = {
    "person.mjs": readFileSync(join(import.meta.dirname, "person.mjs")),
    "repo/AGENTS.md": "Never use a semicolon in prose.\n",
  };
  const run = await runAgent(
    { kind: "command", model: agent.model, provider, command },
    { files, environment, script },
  );
  expect(run.exitCode, JSON.stringify(run.transcript)).toBe(0);

  const [CLAUDE_CONFIG_DIR, CODEX_HOME] = ["claude", "codex"].map((name) => join(run.workspace, name));
  const logs = await logFiles(logFolders(testHost({ HOME: run.workspace, CLAUDE_CONFIG_DIR, CODEX_HOME })));
  const isOurs = ({ cwd }) => cwd === "/workspace/repo";
  const { lists, occasions, said } = await harvestLogs(logs, { isOurs, excerpt: (text) => text.trim() });
  expect(said).toEqual(["Read 2 sessions in 4 logs.", "Left out 1 log of headless runs and subagents."]);

  const [turns, failures] = lists.map((list) => list.toReversed());
  const [first, second] = [turns[0].occasion, turns.at(-1).occasion];
  expect(first).not.toBe(second);
  expect(turns).toMatchObject([
    { occasion: first, shown: { agent: "Reply A", person: TYPED.first[1].say } },
    { occasion: first, shown: { person: TYPED.first[2].say } },
    { occasion: first, shown: { person: TYPED.forked[0].say } },
    { occasion: second, shown: { agent: "Reply E", person: TYPED.second[1].say } },
  ]);
  const failure = { command: failing.shell, error: expect.stringMatching(/^ls: cannot access/), sessions: 2 };
  expect(failures).toMatchObject([{ shown: { ...failure, next: "ls ." } }, { shown: failure }]);
  expect(occasions.get(first).lines).toEqual(lineHashes(GREETING));
});
