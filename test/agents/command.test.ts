import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../support/scratch.ts";
import { runAgent } from "./harness.ts";

const shell = (script, more = {}) => ({ kind: "command", model: "my-agent-1", command: ["sh", "-c", script], ...more });
const keyless = true;

const CALL_MODEL = `
const { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: key, EVOLVE_MODEL: model } = process.env;
const body = JSON.stringify({ model, max_tokens: 50, messages: [{ role: "user", content: "hi" }] });
const reply = await fetch(url + "/v1/messages", { method: "POST", headers: { "x-api-key": key }, body });
console.log((await reply.json()).content[0].text, key);`;

test("a command gets the prompt on stdin in /workspace, needs no key, and has no known cost", async () => {
  const run = await runAgent(shell("pwd; cat; echo made > new.txt"), { keyless, prompt: "Grüße, `$HOME`" });
  expect(run).toMatchObject({ answer: "/workspace\nGrüße, `$HOME`", exitCode: 0, outputBytes: 27 });
  expect(run.usage.usd).toBeUndefined();
  expect(run.ending).toBeUndefined();
  expect(run.file("new.txt")).toBe("made\n");
  expect(run.transcript.map(({ role }) => role)).toEqual(["user", "assistant"]);
});

test("a command that calls its model with no key at hand has a fault, and no score", async () => {
  const run = await runAgent(shell("node call.mjs"), { keyless, files: { "call.mjs": CALL_MODEL } });
  expect(run.ending).toMatchObject({ cause: "key", message: expect.stringContaining("ANTHROPIC_API_KEY") });
});

test("a command may call its model, with a dummy key, and is metered", async () => {
  const agent = { kind: "command", model: "claude-sonnet-4-6", command: ["node", "call.mjs"] };
  const run = await runAgent(agent, { files: { "call.mjs": CALL_MODEL } });
  expect(run.answer).toBe("done evolve-dummy-key\n");
  expect(run.usage).toMatchObject({ turns: 1, tokens: { input: 100, output: 20 } });
});

test("a non-zero exit is the agent's own doing", async () => {
  const run = await runAgent(shell("echo oops >&2; exit 3"), { keyless });
  expect(run.exitCode).toBe(3);
  expect(run.ending).toBeUndefined();
  expect(run.events("note")[0].text).toBe("stderr: oops");
});

test("the time cap ends it", async () => {
  const run = await runAgent(shell("sleep 60"), { keyless, caps: { seconds: 0.3 } });
  expect(run.ending).toEqual({ kind: "cap", cap: "seconds" });
  expect(run.exitCode).toBeUndefined();
});

test("after an abort, the run holds what happened until then", async () => {
  const stop = new AbortController();
  const script = ({ index }) => {
    if (index === 1) stop.abort();
    return { shell: "echo first" };
  };
  const run = await runAgent({ kind: "builtin", model: "local-1" }, { script, signal: stop.signal });
  expect(run.ending).toBeUndefined();
  expect(run.events("tool_result")[0].text).toBe("first\n");
});

test("a flood of output keeps its start and its end", async () => {
  const run = await runAgent(shell("echo start; head -c 100000000 /dev/zero | tr '\\0' x; echo end"), { keyless });
  expect(run.outputBytes).toBe(100_000_010);
  expect(run.answer.length).toBeLessThan(1_100_000);
  expect(run.answer).toMatch(/^start\nx+\n\[\d+ bytes left out\]\nx+end\n$/);
});

test("steps share a workspace, and a prompt is filled in once", async () => {
  const steps = [{ prompt: "Plan {prompt}" }, { prompt: "Do {answer}", agent: shell("cat plan.txt; echo; cat") }];
  const run = await runAgent(shell("tee plan.txt", { steps }), { keyless, prompt: "$& {answer}" });
  expect(run.answer).toBe("Plan $& {answer}\nDo Plan $& {answer}");
});

test("a step that fails is the last", async () => {
  const steps = [{ prompt: "one" }, { prompt: "two" }];
  const run = await runAgent(shell("cat >> log; exit 1", { steps }), { keyless });
  expect(run.file("log")).toBe("one");
});

test.each(["bubblewrap", "none"])("in sandbox %s, a blocked command is refused and the rest works", async (sandbox) => {
  const script = "cut -f1 /dev/null; echo $?; git push; echo $?; git --version";
  const run = await runAgent(shell(script, { block: ["cut", "git push"] }), { keyless, sandbox });
  expect(run.answer).toMatch(/^126\n126\ngit version/);
  expect(run.events("note")[0].text).toContain("git push: this command is blocked");
});

test("a command runs an engine under its usual name, with the gateway's address", async () => {
  const bin = scratch({ claude: '#!/bin/sh\necho "$ANTHROPIC_BASE_URL $1 $3"\n' });
  chmodSync(join(bin, "claude"), 0o755);
  const engines = [{ kind: "claude-code", model: "claude-sonnet-4-6" }];
  const agent = { kind: "command", model: "mine", command: ["sh", "-c", "claude 'two words'"], engines };
  for (const sandbox of ["bubblewrap", "none"]) {
    const { answer } = await runAgent(agent, { sandbox, env: { PATH: `${bin}:${process.env.PATH}` } });
    expect(answer).toMatch(/^http:\/\/127\.0\.0\.1:\d+ --model=claude-sonnet-4-6 two words$/m);
  }
});

test("evidence can be read and not written", async () => {
  const run = await runAgent(shell("cat /evidence/a.md; touch /evidence/b"), { keyless, evidence: { "a.md": "A" } });
  expect(run).toMatchObject({ answer: "A", exitCode: 1 });
});

const claude = { kind: "claude-code", model: "claude-sonnet-4-6" };

test.each([
  ["alone", claude],
  ["as a second step", { kind: "builtin", model: "local-1", steps: [{ prompt: "1" }, { prompt: "2", agent: claude }] }],
])("a CLI that dies before its first request, %s, is a harness fault with its stderr", async (_, agent) => {
  const bin = scratch({ claude: "#!/bin/sh\necho 'unknown option --print' >&2; exit 2\n" });
  chmodSync(join(bin, "claude"), 0o755);
  const env = { PATH: `${bin}:${process.env.PATH}` };
  const run = await runAgent(agent, { env });
  expect(run.ending).toEqual({
    kind: "fault",
    cause: "harness",
    message: "claude-code exited with code 2 before a model answered it: unknown option --print",
  });
});
