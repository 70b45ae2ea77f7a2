import { expect, test } from "vitest";
import { skillCuts } from "../../src/agents/layout.ts";
import { SKILL } from "../agents/harness.ts";
import { examine } from "../setup/support.ts";
import { projectAt, projectFiles, shell } from "../support/project.ts";
import { mockProvider, steps } from "../support/provider.ts";
import { scratch } from "../support/scratch.ts";
import { CLI_PATH, CLIS, runCli } from "./clis.ts";

/** Each line has 64 bytes, so Codex loads 512 of them. */
const rules = (count, noun = "Rule") =>
  Array.from(
    { length: count },
    (_, at) =>
      `${noun} ${at + 1} is to keep the log of every service,`.padEnd(56, " and so on") + `${at}\n`.padStart(8),
  ).join("");

test.each([
  ["claude-code", undefined, undefined],
  ["codex", 513, undefined],
  ["gemini", undefined, 1025],
  ["opencode", undefined, 804],
])("what %s leaves out of long files is not counted as seen", async (kind, instructions, skill) => {
  const { agent, loadSkill } = CLIS[kind];
  const path = "skills/greet/SKILL.md";
  const targets = { "AGENTS.md": rules(600), [path]: SKILL + rules(1100, "Step") };
  const { cutAt } = await runCli(agent, { targets, script: steps(loadSkill("greet"), {}) });
  expect([cutAt?.["AGENTS.md"], cutAt?.[path]]).toEqual([instructions, skill]);
  // What is worked out before a trial must err on the safe side, and not by much.
  const early = (skill ?? 0) - (skillCuts(agent, targets)[path] ?? 0);
  expect(early).toBeGreaterThanOrEqual(0);
  expect(early).toBeLessThan(10);
});

test("Codex loads more of AGENTS.md where the repository says so", async () => {
  const files = { ".codex/config.toml": "project_doc_max_bytes = 38400\n" };
  const run = await runCli(CLIS.codex.agent, { files, targets: { "AGENTS.md": rules(700) } });
  expect(run.cutAt).toEqual({ "AGENTS.md": 601 });
});

async function projectWith(proposer = shell("true")) {
  const provider = await mockProvider();
  const config = { agent: { kind: "codex", model: "gpt-5.5" }, proposer, budget: { usd: 5 } };
  const files = { ...projectFiles({ config, train: 1 }), "AGENTS.md": rules(600) };
  return { ...projectAt(scratch(files), { ...provider.env, PATH: CLI_PATH }), requests: provider.requests };
}

test("doctor says where Codex stops loading AGENTS.md", async () => {
  const { reach } = await examine(await projectWith());
  expect(reach).toMatchObject({ status: "warn", message: expect.stringContaining("AGENTS.md at line 513") });
});

test.each([
  ["adds a rule past", `${rules(600)}Be brief.\n`, 'line 513, so it would never see "Be brief."'],
  ["pushes a rule past", `Be brief.\n${rules(600)}`, 'would never see "Rule 512 is'],
  ["only removes text past", rules(590), "nothing before that changes"],
])("an overlay that %s the limit is refused before any trial", async (_, text, problem) => {
  const project = await projectWith();
  project.write({ "overlays/long/AGENTS.md": text });
  const { exitCode, stderr } = await project.evolve("run", "--overlay", "overlays/long");
  expect([exitCode, project.requests]).toEqual([3, []]);
  expect(stderr.replace(/\s+/g, " ")).toContain(problem);
});

test("a proposer is told that its rule lies past the limit, and its shorter file is tried", async () => {
  const edit = `if grep -q "stops loading"; then sed -i '1,2c Be brief.' AGENTS.md; else echo "Be brief." >>AGENTS.md; fi`;
  const project = await projectWith(shell(`${edit}; echo "Ask for brevity"`, "proposer-1"));
  await project.evolve("run");
  const tried = project.requests.filter(({ text }) => text.includes("Be brief."));
  expect(tried.length).toBeGreaterThan(0);
  expect(tried.filter(({ text }) => text.includes("Rule 1 is"))).toEqual([]);
});
