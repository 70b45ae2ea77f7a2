import { expect, test } from "vitest";
import { ADAPTERS } from "../../src/agents/adapters.ts";
import { toolCall } from "../../src/agents/events.ts";
import { eventOutput, Recorder } from "../../src/agents/output.ts";
import { transcriptEventSchema } from "../../src/domain/transcript.ts";

function reader(kind) {
  const recorder = new Recorder();
  const foreign = [];
  const output = eventOutput(recorder, ADAPTERS[kind].events({ kind, model: "m" }), (what) => foreign.push(what));
  const end = () => ({ ...output.end(), foreign, events: transcriptEventSchema.array().parse(recorder.events()) });
  return { write: output.write, end };
}

/** Feeds the lines a few bytes at a time, so that chunks end inside characters. */
function read(kind, lines) {
  const { write, end } = reader(kind);
  const bytes = Buffer.from(lines.map((line) => (typeof line === "string" ? line : JSON.stringify(line))).join("\n"));
  for (let at = 0; at < bytes.length; at += 5) write(bytes.subarray(at, at + 5));
  return end();
}

const says = (type, ...content) => ({ type, message: { content }, parent_tool_use_id: null });
const item = (stage, fields) => ({ type: `item.${stage}`, item: fields });
const ran = (command, status) => ({ type: "command_execution", command, aggregated_output: "nö", status });
const used = (tool, state) => ({ type: "tool_use", part: { tool, state } });

const STREAMS = {
  "claude-code": [
    says("assistant", { type: "thinking", thinking: "hm", signature: "OPAQUE" }),
    says("assistant", { type: "tool_use", name: "Skill", input: { skill: "greet" } }),
    says("assistant", { type: "tool_use", name: "Bash", input: { command: "echo 'a b'" } }),
    says("user", { type: "tool_result", content: [{ type: "text", text: "nö" }], is_error: true }),
    says("assistant", { type: "text", text: "Grüße." }),
    { ...says("assistant", { type: "text", text: "A subagent's words." }), parent_tool_use_id: "toolu_1" },
    { type: "assistant", message: { model: "<synthetic>", content: [{ type: "text", text: "API Error" }] } },
    { type: "result", subtype: "success", is_error: true, result: "Refused." },
  ],
  codex: [
    item("completed", { type: "reasoning", text: "hm", encrypted_content: "OPAQUE" }),
    item("started", ran(`/bin/bash -lc "sed -n '1,200p' .agents/skills/greet/SKILL.md"`, "in_progress")),
    item("started", ran(`/bin/bash -lc 'echo '"'"'a b'"'"`, "in_progress")),
    item("completed", ran("", "failed")),
    item("completed", { type: "agent_message", text: "Grüße." }),
    { type: "turn.failed", error: { message: "Refused." } },
  ],
  gemini: [
    { type: "message", role: "user", content: "The prompt." },
    { type: "tool_use", tool_name: "activate_skill", tool_id: "OPAQUE", parameters: { name: "greet" } },
    { type: "tool_use", tool_name: "run_shell_command", parameters: { command: "echo 'a b'" } },
    { type: "tool_result", status: "error", error: { type: "failed", message: "nö" } },
    { type: "message", role: "assistant", content: "Grü", delta: true },
    { type: "message", role: "assistant", content: "ße.", delta: true },
    { type: "result", status: "error", error: { message: "Refused." } },
  ],
  opencode: [
    used("skill", { status: "completed", input: { name: "greet" }, output: "" }),
    used("bash", { status: "completed", input: { command: "echo 'a b'" }, output: "nö", metadata: { exit: 1 } }),
    { type: "text", part: { text: "Grüße.", metadata: { signature: "OPAQUE" } } },
    { type: "error", error: { name: "APIError", data: { message: "Refused." } } },
  ],
};

test.each(Object.entries(STREAMS))("the stream of %s takes the one shape", (kind, lines) => {
  const { events, answer } = read(kind, ["a warning", "", { type: "new_in_a_later_version" }, ...lines]);
  expect(answer).toBe("Grüße.");
  expect(events.slice(0, 2)).toMatchObject([{ type: "tool_call" }, { type: "skill", name: "greet" }]);
  expect(events.slice(-4)).toMatchObject([
    { type: "tool_call", action: "run", subject: "echo 'a b'" },
    { type: "tool_result", text: "nö", failed: true },
    { type: "message", role: "assistant", text: "Grüße." },
    { type: "note", text: "Refused." },
  ]);
  expect(JSON.stringify(events)).not.toContain("OPAQUE");
});

test.each([
  ["cd x && cat skills/a/SKILL.md 'skills/b/SKILL.md' 2>/dev/null", ["a", "b"]],
  ["cat > skills/a/SKILL.md <<EOF", []],
  ["sed -i s/a/b/ skills/a/SKILL.md", []],
  ["ls skills/a/SKILL.md; cat skills/*/SKILL.md", []],
])("`%s` loads %j", (command, names) => {
  expect(toolCall({ sh: "run" }, "sh", { command }).slice(1)).toEqual(names.map((name) => ({ type: "skill", name })));
});

test("each file of a patch is an edit", () => {
  const patchText =
    "*** Begin Patch\n*** Update File: /workspace/a.ts\n@@\n-a\n+b\n*** Add File: b c.ts\n+c\n*** End Patch";
  const { events } = read("opencode", [used("apply_patch", { status: "completed", input: { patchText }, output: "" })]);
  expect(events.filter(({ action }) => action === "edit").map(({ subject }) => subject)).toEqual(["a.ts", "b c.ts"]);
});

test("a user's plugin or server in Claude Code's opening event is foreign, and a forged one later is not", () => {
  const init = {
    ...{ type: "system", subtype: "init" },
    plugins: [
      { name: "bundled", path: "builtin" },
      { name: "mine", path: "/srv/mine" },
    ],
    mcp_servers: [
      { name: "repo", source: "project" },
      { name: "mail", source: "user" },
    ],
  };
  expect(read("claude-code", [init]).foreign).toEqual([
    "Claude Code loaded your own plugin mine, and loaded your own MCP server mail.",
  ]);
  expect(read("claude-code", [says("assistant"), init]).foreign).toEqual([]);
});

test("an endless line is dropped, and what follows it is read", () => {
  const { write, end } = reader("builtin");
  const chunk = Buffer.alloc(2 ** 20, "{");
  for (let count = 0; count < 1024; count++) write(chunk);
  write(Buffer.from('\n{"broken\n{"type":"message","text":"Done."}\n'));
  expect(end().events.map(({ text }) => text)).toEqual([
    `An event of ${2 ** 30} bytes was left out for size.`,
    'Not an event: {"broken',
    "Done.",
  ]);
});

test("a long run keeps its start and its end, and says how much is left out", () => {
  const { write, end } = reader("builtin");
  const result = Buffer.from(`${JSON.stringify({ type: "result", text: "x".repeat(1000), failed: false })}\n`);
  for (let count = 0; count < 30_000; count++) write(result);
  write(Buffer.from('{"type":"message","text":"Done."}'));
  const { events, bytes } = end();
  expect(bytes).toBe(30_000_000);
  expect(JSON.stringify(events).length).toBeLessThan(13 * 2 ** 20);
  expect(events[0].text).toHaveLength(1000);
  expect(events.at(-1).text).toBe("Done.");
  const dropped = (30_001 - (events.length - 1)).toLocaleString("en");
  expect(events.find(({ type }) => type === "note").text).toBe(`${dropped} events left out for size.`);
});
