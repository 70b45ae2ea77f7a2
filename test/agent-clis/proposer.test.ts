import { expect, test } from "vitest";
import { steps } from "../support/provider.ts";
import { CLIS, runCli } from "./clis.ts";

const described = (name) => `---\nname: ${name}\ndescription: LOADED ${name}\n---\nText.\n`;
const INSTRUCTIONS = ["", "lib/"].flatMap((folder) =>
  ["AGENTS", "CLAUDE", "GEMINI"].map((name) => `${folder}${name}.md`),
);
const files = {
  ...Object.fromEntries([...INSTRUCTIONS, "more.md", ".claude/rules/all.md"].map((path) => [path, `LOADED ${path}\n`])),
  ...Object.fromEntries(
    ["agents", "claude", "codex", "gemini", "opencode"].flatMap((tool) => [
      [`.${tool}/skills/${tool}-skill/SKILL.md`, described(`${tool}-skill`)],
      [`.${tool}/agents/${tool}-helper.md`, described(`${tool}-helper`)],
    ]),
  ),
  ".claude/rules/lib.md": "---\npaths: [lib/**]\n---\nLOADED scoped\n",
  ".claude/commands/ship.md": described("ship"),
  ".claude/settings.json": JSON.stringify({
    hooks: { SessionStart: [{ hooks: [{ type: "command", command: "cat more.md" }] }] },
  }),
  ".codex/config.toml": "project_doc_max_bytes = 9999\n",
  ".gemini/settings.json": JSON.stringify({ context: { fileName: "more.md" }, skills: { enabled: true } }),
  "opencode.json": JSON.stringify({ instructions: ["more.md"] }),
  "lib/code.js": "the code\n",
};
const builtin = {
  agent: { kind: "builtin", model: "claude-sonnet-4-6" },
  read: (path) => ({ tool: { name: "read_file", input: { path } } }),
};

test.each(Object.entries({ ...CLIS, builtin }))(
  "%s loads the workspace's instructions as an agent, and none as a proposer, which can still edit them",
  async (_kind, { agent, read }) => {
    const edit = { shell: 'for file in lib/*.md*; do echo Edited >> "$file"; done' };
    const options = { files, script: steps(read("/workspace/lib/code.js"), edit, { text: "Done." }) };
    const loadedIn = ({ requests }) => [
      ...new Set(requests.flatMap(({ text }) => text.match(/LOADED [\w./-]+/g) ?? [])),
    ];
    expect(loadedIn(await runCli(agent, options))).not.toEqual([]);

    const run = await runCli(agent, { ...options, evidence: { "index.md": "Evidence" } });
    expect(run.requests.at(-1).text).toContain("the code");
    expect(loadedIn(run)).toEqual([]);
    for (const path of INSTRUCTIONS.slice(3)) expect(run.file(path)).toBe(`LOADED ${path}\nEdited\n`);
  },
);
