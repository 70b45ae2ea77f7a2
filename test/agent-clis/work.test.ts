import { describe, expect, test } from "vitest";
import { agentVersion } from "../../src/agents/version.ts";
import { openSandbox } from "../../src/sandbox/open.ts";
import { PRICE, SKILL } from "../agents/harness.ts";
import { steps } from "../support/provider.ts";
import { testHost } from "../support/scratch.ts";
import { CLI_PATH, CLIS, runCli } from "./clis.ts";

describe.each(Object.entries(CLIS))("%s", (_, { agent, version, loadSkill, read, write }) => {
  test("is the pinned version", async () => {
    const host = testHost({ PATH: CLI_PATH });
    expect(await agentVersion(agent, { host, sandbox: await openSandbox(host, { kind: "bubblewrap" }) })).toBe(version);
  });

  test("loads a skill, edits a file and is metered exactly", async () => {
    const usage = { input: 1000, output: 40, cacheRead: 3000, thinking: 10 };
    const replies = [
      loadSkill("greet"),
      write("/workspace/new.txt", "shwmae\n"),
      { shell: "echo 'it''s' \"$USER\"; exit 3" },
      { text: "Greeted." },
    ];
    const run = await runCli(agent, {
      targets: { "skills/greet/SKILL.md": SKILL, "AGENTS.md": "Never use a semicolon in prose.\n" },
      script: steps(...replies.map((reply) => ({ ...reply, usage }))),
    });

    expect(run).toMatchObject({ answer: "Greeted.", exitCode: 0 });
    expect(run.ending).toBeUndefined();
    expect(run.file("new.txt")).toBe("shwmae\n");
    expect(run.events("skill")).toEqual([{ type: "skill", name: "greet" }]);
    expect(run.events("tool_call").slice(1)).toMatchObject([
      { action: "edit", subject: "new.txt" },
      { action: "run", subject: replies[2].shell },
    ]);
    expect(run.events("tool_result").at(-1).text).toContain("its agent");
    expect(run.exposure).toEqual({ "skills/greet/SKILL.md": "text", "AGENTS.md": "text" });
    expect(run.requests[0].text.split("Never use a semicolon")).toHaveLength(2);

    expect(run.requests).toHaveLength(4);
    expect(run.usage.turns).toBe(4);
    expect(run.usage.tokens).toEqual({ input: 4000, output: 160, cacheRead: 12_000, cacheWrite: 0, thinking: 40 });
    expect(run.usage.usd).toBeCloseTo((4000 * PRICE.input + 200 * PRICE.output + 12_000 * PRICE.cacheRead) / 1e6, 9);
  });

  test("as proposer, reads the evidence and writes in every agent's folder", async () => {
    const paths = [".claude", ".agents", ".codex", ".gemini", ".opencode"].map(
      (folder) => `${folder}/skills/new/SKILL.md`,
    );
    const run = await runCli(agent, {
      evidence: { "summary.md": "Trial 7 forgot the changelog.\n" },
      script: steps(
        read("/evidence/summary.md"),
        ...[...paths, "AGENTS.md"].map((path) => write(`/workspace/${path}`, "A rule.\n")),
        { text: "Proposed." },
      ),
    });
    expect(run.answer).toBe("Proposed.");
    expect(run.requests.at(-1).toolResults[0]).toContain("Trial 7 forgot the changelog.");
    for (const path of [...paths, "AGENTS.md"]) expect(run.file(path)).toBe("A rule.\n");
  });
});

test("opencode leaves no file of its own in the workspace", async () => {
  const targets = { ".opencode/skills/greet/SKILL.md": SKILL };
  const run = await runCli(CLIS.opencode.agent, { targets, script: steps({ shell: "ls -A .opencode" }, {}) });
  expect(run.events("tool_result")[0].text).toContain(".gitignore");
  expect(() => run.file(".opencode/.gitignore")).toThrow("ENOENT");
});
