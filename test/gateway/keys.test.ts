import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { agentSchema } from "../../src/domain/agent.ts";
import { agentIdentity } from "../../src/domain/arm.ts";
import { parseInput } from "../../src/domain/parse.ts";
import { checkKey } from "../../src/gateway/access.ts";
import { modelVariables } from "../../src/runner/variables.ts";
import { APIS, gatewayTo } from "../support/gateway.ts";
import { mockProvider } from "../support/provider.ts";
import { scratch } from "../support/scratch.ts";

const CLAUDE = { model: APIS.anthropic.model };
const AGENT = { kind: "builtin", ...CLAUDE };

test("a key that spans workspaces works with its header, from the model or from ANTHROPIC_CUSTOM_HEADERS", async () => {
  const script = ({ headers }) =>
    headers["anthropic-workspace-id"] ? {} : { status: 400, error: { message: "anthropic-workspace-id is required" } };
  const env = {
    ANTHROPIC_CUSTOM_HEADERS: "Anthropic-Workspace-Id: of-the-host\r\n\nanthropic-beta: b\n",
    SPACE: "own ",
  };
  const { open, provider } = await gatewayTo(script, { env });
  await (await open()).call("anthropic", { headers: { "anthropic-beta": "a", "anthropic-workspace-id": "other" } });
  await (
    await open({ models: [{ ...CLAUDE, headers: { "anthropic-workspace-id": { env: "SPACE" }, "X-Team": "web" } }] })
  ).call();
  expect(provider.requests.map(({ headers }) => headers)).toMatchObject([
    { "anthropic-workspace-id": "of-the-host", "anthropic-beta": "a,b", "x-api-key": provider.key },
    { "anthropic-workspace-id": "own", "x-team": "web" },
  ]);
});

test("the host's headers go to no other server and no other provider", async () => {
  const other = await mockProvider();
  const { open, provider } = await gatewayTo(undefined, { env: { ANTHROPIC_CUSTOM_HEADERS: "x-pass: open-sesame" } });
  await (await open({ models: [{ ...CLAUDE, baseUrl: other.url }] })).call();
  await (await open()).call("chat");
  expect([...other.requests, ...provider.requests].map(({ headers }) => headers["x-pass"])).toEqual([
    undefined,
    undefined,
  ]);
});

test("the host's headers go to no other path of a shared server", async () => {
  const env = { ANTHROPIC_BASE_URL: "http://localhost/ours/v1", ANTHROPIC_CUSTOM_HEADERS: "x-pass: open-sesame" };
  const sentTo = async (path) => (await checkKey({ ...CLAUDE, baseUrl: `http://localhost/${path}` }, env)).headers;
  expect([await sentTo("ours"), await sentTo("theirs")]).toEqual([{ "x-pass": "open-sesame" }, {}]);
});

test("a header's value is taken out of errors, and left in what the model writes", async () => {
  const error = { message: "production is closed to open-sesame" };
  const replies = [
    { text: "Deploy to production." },
    { status: 400, error },
    { cut: "error", error },
    { status: 401, error },
  ];
  const env = { ANTHROPIC_CUSTOM_HEADERS: "x-stage: production\nproxy_auth: Bearer open-sesame" };
  const session = await (await gatewayTo(({ index }) => replies[index], { env })).open();
  expect((await session.call()).text).toContain("Deploy to production.");
  const heard = [await session.call(), await session.call("anthropic", { stream: true }), await session.call()];
  const shown = JSON.stringify([heard, await session.close()]);
  expect(shown).toContain("[redacted] is closed to [redacted]");
  expect(shown).not.toMatch(/production|open-sesame/);
});

test.each([
  [{ headers: { Authorization: "Bearer open-sesame" } }, /Authorization.*may be a secret.*env: VARIABLE/],
  [{ headers: { "x-team": "$TEAM" } }, /not expanded/],
  [{ headers: { "x-team": "a\r\nx-other: open-sesame" } }, /one line/],
  [{ headers: { "x-team": 7 } }, /text in quotes/],
  [{ headers: { Host: "other" } }, /HTTP itself/],
  [{ keyHeader: "x y" }, /name of a header/],
  [{ allowModels: ["haiku"] }, /exact model id/],
])("%j is refused when the config is read", (keys, message) => {
  const read = () => parseInput(agentSchema, { ...AGENT, ...keys }, "evolve.yaml");
  expect(read).toThrow(message);
  expect(read).not.toThrow("open-sesame");
});

test("a bad line of ANTHROPIC_CUSTOM_HEADERS is named by its number alone", async () => {
  const env = { ANTHROPIC_API_KEY: "key", ANTHROPIC_CUSTOM_HEADERS: "a: b\nopen-sesame" };
  await expect(checkKey(CLAUDE, env)).rejects.toThrow(/^Line 2 of ANTHROPIC_CUSTOM_HEADERS is not a header[^:]*$/);
});

test("headers are no part of what a record stores of an agent", () => {
  const access = { headers: { "x-team": "web" }, keyHeader: "api-key", keyEnv: "K", baseUrl: "http://localhost" };
  const stored = agentIdentity({ ...AGENT, ...access, allowModels: ["a-1", { model: "b-1", ...access }] });
  expect(stored).toEqual({ ...AGENT, allowModels: ["a-1", { model: "b-1" }] });
});

/** A command that prints what a file holds, and counts its runs. */
function tokenCommand(token) {
  const folder = scratch({ token, runs: "" });
  return {
    env: {
      PATH: process.env.PATH,
      ANTHROPIC_AUTH_TOKEN_COMMAND: `cd ${folder}; printf . >>runs; grep . token`,
      ANTHROPIC_API_KEY: "",
    },
    set: (next) => writeFileSync(join(folder, "token"), next),
    runs: () => readFileSync(join(folder, "runs"), "utf8").length,
  };
}

test.each([401, 403])("a key's command runs once for all requests, and once more after a %i", async (status) => {
  let valid = "first-token";
  const command = tokenCommand(valid);
  const { open, provider } = await gatewayTo(({ key }) => (key === valid ? { text: key } : { status }), command);
  const sessions = [await open(), await open(), await open()];
  const ask = async () => JSON.stringify(await Promise.all(sessions.map((session) => session.call())));
  expect([await ask(), command.runs()]).toEqual([expect.not.stringContaining(valid), 1]);
  expect(provider.requests[0].headers.authorization).toBe("Bearer first-token");

  valid = "second-token";
  command.set(valid);
  await ask();
  expect(command.runs()).toBe(2);
  for (const session of sessions) expect(await session.close()).toMatchObject({ usage: { turns: 2 } });
});

test("it runs again before a key is old, and the old key serves if it fails", async () => {
  const command = tokenCommand("first-token");
  const { open, provider } = await gatewayTo(undefined, command);
  const session = await open();
  onTestFinished(() => vi.useRealTimers());
  for (const token of ["first-token", "second-token", ""]) {
    command.set(token);
    await session.call();
    vi.setSystemTime(Date.now() + 6 * 60_000);
  }
  expect(provider.requests.map(({ key }) => key)).toEqual(["first-token", "second-token", "second-token"]);
});

test.each([
  ["the same key", "echo stale-token", 1],
  ["a new key each time", "echo token-$$", 2],
])("a command that gives %s, which is refused, stops the run", async (_how, command, requests) => {
  const { open, provider } = await gatewayTo(() => ({ status: 401 }), { env: { ANTHROPIC_API_KEY_COMMAND: command } });
  const session = await open();
  await session.call();
  expect(session.ended.reason).toMatchObject({ cause: "key", message: expect.stringContaining("_KEY_COMMAND") });
  expect(provider.requests).toHaveLength(requests);
});

test.each([
  ["echo open-sesame; echo Please run az login >&2; exit 3", /exit code 3: Please run az login$/],
  ["open-sesame", /exit code 127.*not found/],
  ["true open-sesame", /printed nothing/],
  ["echo Logged in; echo open-sesame", /printed a line break/],
  ["echo sk-ant-oat01-open-sesame", /printed a subscription token/],
])("the command '%s' is refused before any spend, and is not shown", async (command, message) => {
  const error = await checkKey(CLAUDE, { ANTHROPIC_API_KEY_COMMAND: command }).catch((thrown) => thrown);
  expect(error.message).toMatch(message);
  expect(error.message + error.hint).not.toContain("open-sesame");
});

test("a project's variables are those of all its models", () => {
  const variables = modelVariables({
    agent: { kind: "claude-code", ...CLAUDE, allowModels: ["gpt-5.5"] },
    proposer: { kind: "command", model: "my-script-1", command: ["true"] },
    judge: { model: "gemini-2.5-pro", keyEnv: "JUDGE", headers: { "x-team": { env: "TEAM" } } },
  });
  const names = (keep) => variables.filter(keep).map(({ name }) => name);
  expect(names(({ required }) => required)).toEqual(["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "JUDGE", "TEAM"]);
  expect(names(({ secret }) => !secret)).toEqual(["ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "GOOGLE_GEMINI_BASE_URL"]);
  const others = ["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_CUSTOM_HEADERS", "JUDGE_COMMAND"];
  expect(names(({ secret }) => secret)).toEqual(expect.arrayContaining(others));
});
