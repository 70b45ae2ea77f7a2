import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { z } from "zod";
import { ADAPTERS } from "../src/agents/adapters.ts";
import { eventOutput, Recorder } from "../src/agents/output.ts";
import { loadCorpus } from "../src/corpus/load.ts";
import { UserError } from "../src/domain/errors.ts";
import { splitFrontMatter } from "../src/domain/front-matter.ts";
import { digestOfRecord } from "../src/domain/record.ts";
import { transcriptEventSchema } from "../src/domain/transcript.ts";
import { readRecord, validateRecord } from "../src/promotion/validate.ts";
import { flagsOf } from "../src/propose/guards.ts";
import { vetEdits } from "../src/propose/vet.ts";
import { readIncumbent } from "../src/store/incumbent.ts";
import { readJournal } from "../src/store/journal.ts";
import { addLearning, readLearnings } from "../src/store/learnings.ts";
import { loadProject } from "../src/store/project.ts";
import { projectWith } from "./corpus/project.ts";
import { APIS, gatewayTo } from "./support/gateway.ts";
import { project } from "./support/project.ts";
import { scratch } from "./support/scratch.ts";
import { WIRES } from "./support/wires.ts";

// CSV is fuzzed in corpus/load.test.ts, JUnit in checks/fuzz.test.ts, and agents' requests in gateway/limits.test.ts.

const holds = (arbitrary, check, numRuns = 150) =>
  fc.assert(fc.asyncProperty(fc.noBias(arbitrary), check), { seed: 10, numRuns });

function orUserError(error) {
  if (!(error instanceof UserError)) throw error;
}

const JUNK = [
  null,
  true,
  0,
  -1,
  0.5,
  1e308,
  "",
  "\0",
  "../x",
  "(",
  "constructor",
  [],
  [null],
  [[]],
  {},
  { toString: 1 },
];
const PIECES = [
  ..."\n\r\t\0\"'[]{}:,#|>!&*?\\\uFEFFé",
  "- ",
  ": ",
  "&a ",
  "*a",
  "<<: ",
  "---\n",
  "!!set ",
  "__proto__",
];

const pathsIn = (value) =>
  value instanceof Object
    ? Object.entries(value).flatMap(([key, inner]) => [[key], ...pathsIn(inner).map((path) => [key, ...path])])
    : [];

/** A valid value in which one part is junk, or gone. */
const mutated = (valid) =>
  fc.tuple(fc.constantFrom(...pathsIn(valid)), fc.constantFrom(...JUNK, undefined)).map(([path, junk]) => {
    const copy = structuredClone(valid);
    path.slice(0, -1).reduce((part, key) => part[key], copy)[path.at(-1)] = junk;
    return copy;
  });

/** A valid text with a few slips of the keyboard in it. */
const damaged = (valid) =>
  fc
    .array(fc.tuple(fc.nat(valid.length), fc.nat(3), fc.constantFrom(...PIECES)), { minLength: 1, maxLength: 3 })
    .map((slips) => slips.reduce((text, [at, cut, piece]) => text.slice(0, at) + piece + text.slice(at + cut), valid));

const spoilt = (valid, write) => fc.oneof(mutated(valid).map(write), damaged(write(valid)));
const asYaml = (value) => stringify(value);
const asJson = (value) => JSON.stringify(value);

const CONFIG = {
  repo: ".",
  targets: ["AGENTS.md", "skills/**/*.md"],
  mirrors: { skills: ["copy"] },
  corpus: "tasks",
  agent: { kind: "claude-code", model: "m-1", effort: "low", plugins: ["p"], steps: [{ prompt: "{prompt}" }] },
  proposer: { kind: "command", model: "m-2", command: ["true"] },
  environment: { env: { A: "b" }, mounts: [{ from: "a", to: "b" }] },
  gate: { alpha: 0.05 },
  bench: { limits: { turns: "+10%" } },
  arms: { other: { agent: { model: "m-3" } } },
};

test("any evolve.yaml gives targets or a message", async () => {
  const file = join(scratch({ "AGENTS.md": "" }), "evolve.yaml");
  const load = (text) => {
    writeFileSync(file, text);
    return loadProject(file).then(readIncumbent);
  };
  expect((await load(asYaml(CONFIG))).targets).toEqual({ "AGENTS.md": "" });
  await holds(spoilt(CONFIG, asYaml), (text) => load(text).then(() => {}, orUserError), 300);
});

const TASK = {
  id: "a",
  prompt: "Do it.",
  repo: ".",
  ref: "main",
  tags: ["t"],
  hidden: { "a.sh": "true", b: { from: "b" } },
  solution: { files: "s", run: "true" },
  environment: { env: { A: "b" } },
  checks: [{ run: "true", matches: "a+" }, { step: { run: "x" } }, { findings: [{ file: "a" }] }, { rubric: "Good" }],
};

test.each([
  ["a/task.yaml", asYaml],
  ["tasks.yaml", (task) => asYaml({ tasks: [task] })],
  ["tasks.jsonl", asJson],
])("any %s gives tasks or a message", async (name, write) => {
  const own = await projectWith({ [`corpora/main/${name}`]: write(TASK) });
  expect(await loadCorpus(own)).toHaveLength(1);
  await holds(spoilt(TASK, write), async (text) => {
    writeFileSync(join(own.config.corpus, name), text);
    await loadCorpus(own).catch(orUserError);
  });
});

const SKILL = "---\nname: a\ndescription: Does a.\n---\n<!-- evolve:keep -->\nRun `npm test`.\n<!-- /evolve:keep -->\n";

test("any edit gives an overlay or its problems, and front matter loses no text", async () => {
  const own = await projectWith({ "s/a/SKILL.md": SKILL });
  own.config.targets = ["s/**"];
  const rules = { incumbent: await readIncumbent(own), limits: own.config.overlay, tasks: [], redact: (text) => text };
  const paths = fc.oneof(fc.constantFrom("s/a/SKILL.md", "s/b/SKILL.md", "constructor"), damaged("s/a/SKILL.md"));
  await holds(fc.tuple(paths, fc.option(damaged(SKILL))), async ([path, text]) => {
    const { overlay, problems } = await vetEdits({ [path]: text }, rules);
    if (problems.length === 0) expect(Object.keys(overlay).filter((key) => !key.startsWith("s/"))).toEqual([]);
    flagsOf(rules.incumbent.targets, overlay);
    const { header = "", body } = splitFrontMatter(text ?? "");
    expect((text ?? "").endsWith(body) && (text ?? "").includes(header)).toBe(true);
  });
});

test("any journal gives entries or a message, and any learnings take one more", async () => {
  const home = scratch({ "evidence/learnings.jsonl": "" });
  const file = join(home, "evidence/learnings.jsonl");
  const check = async (text) => {
    writeFileSync(file, text);
    await readJournal(file, z.object({ note: z.string() })).catch(orUserError);
    const before = await readLearnings(home);
    await addLearning(home, "new");
    const after = await readLearnings(home);
    expect(after.slice(0, -1)).toEqual(before);
    expect(after.map((line) => JSON.parse(line)).at(-1).note).toBe("new");
  };
  await holds(damaged('{"note":"one"}\n{"note":"two"}\n'), check, 60);
});

const EVENTS = {
  "claude-code": [
    {
      type: "system",
      subtype: "init",
      plugins: [{ name: "p", path: "/p" }],
      mcp_servers: [{ name: "m", status: "x" }],
    },
    {
      type: "assistant",
      message: { content: [{ type: "tool_use", name: "Bash", input: { command: "cat a/SKILL.md" } }] },
    },
    { type: "user", message: { content: [{ type: "tool_result", content: [{ type: "text", text: "x" }] }] } },
  ],
  codex: [
    { type: "item.started", item: { type: "command_execution", command: "/bin/bash -lc 'ls'", status: "in_progress" } },
    {
      type: "item.completed",
      item: { type: "file_change", changes: [{ path: "a", kind: "add" }], status: "completed" },
    },
  ],
  gemini: [
    { type: "tool_use", tool_name: "activate_skill", parameters: { name: "a" } },
    { type: "message", role: "assistant", content: "x", delta: true },
  ],
  opencode: [{ type: "tool_use", part: { tool: "bash", state: { status: "completed", input: {}, output: "x" } } }],
};

test.each(Object.entries(EVENTS))("any stream of %s gives a transcript", async (kind, events) => {
  const read = (text) => {
    const recorder = new Recorder();
    const output = eventOutput(recorder, ADAPTERS[kind].events({ kind, model: "m" }), () => {});
    output.write(Buffer.from(text));
    output.end();
    return transcriptEventSchema.array().parse(recorder.events());
  };
  const write = (lines) => lines.map(asJson).join("\n");
  expect(read(write(events)).map(({ type }) => type)).toContain("tool_call");
  await holds(spoilt(events, write), async (text) => void read(text));
});

test.each(Object.keys(APIS))("any %s stream is charged a real amount", async (api) => {
  const usage = { input: 9, output: 5, cacheRead: 2, cacheWrite: 0, cacheWriteHour: 0, thinking: 1 };
  const events = WIRES[api].events(
    { id: 1, model: "m", text: "hi", usage },
    { stream_options: { include_usage: true } },
  );
  const write = (some) => some.map((event) => `data: ${asJson(event)}\n\n`).join("");
  const streams = [];
  const server = createServer((request, response) =>
    request.resume().on("end", () => {
      response.writeHead(200, { "content-type": "text/event-stream" }).end(streams.pop() ?? write(events));
    }),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const prices = { [APIS[api].model]: { input: 1, output: 1 } };
  const { open, limiter } = await gatewayTo(undefined, { prices });
  const models = [{ model: APIS[api].model, baseUrl: `http://127.0.0.1:${server.address().port}` }];
  const check = async (stream) => {
    streams.push(stream);
    const session = await open({ models });
    await session.call(api, { stream: true });
    expect((await session.close()).ending?.cause).not.toBe("harness");
  };
  await holds(spoilt(events, write), check, 30);
  expect(limiter.charges.length).toBeGreaterThanOrEqual(30);
  expect(limiter.charges.filter((usd) => !(Number.isFinite(usd) && usd >= 0))).toEqual([]);
});

test("any record is valid or refused, even with a digest that matches", async () => {
  const { home, json, readJson } = project({ holdout: 6, train: 0 });
  await json("--overlay", "overlays/good");
  const valid = readJson("generations/0001/promotion.json");
  const folder = join(home, "generations/0001");
  const { config } = await loadProject(home);
  const validate = async (record) => {
    writeFileSync(join(folder, "other.json"), asJson({ ...record, digest: digestOfRecord(record) }));
    return validateRecord(await readRecord(join(folder, "other.json")), folder, config, new Date());
  };
  expect((await validate(valid)).overlay).toHaveProperty(["AGENTS.md"]);
  await holds(mutated(valid), (record) => validate(record).then(() => {}, orUserError));
});
