import { expect, test } from "vitest";
import { findTargets } from "../../src/setup/init/targets.ts";
import { steps } from "../support/provider.ts";
import { scratch, testHost } from "../support/scratch.ts";
import { CLIS, runCli } from "./clis.ts";

const IMPORTING = {
  "CLAUDE.md": [
    "Follow @docs/one.md and **@docs/bold.md** and @My\\ Notes/spaced.md#top",
    "Not `@docs/span.md`, nor me@docs/mail.md",
    "```\n@docs/fenced.md\n```",
    "<!-- @docs/comment.md -->",
  ].join("\n\n"),
  "docs/one.md": "@deep/two.md",
  "docs/deep/two.md": "@../three.md",
  "docs/three.md": "@./four.md",
  "docs/four.md": "@five.md",
  ...Object.fromEntries(["five", "bold", "span", "mail", "fenced", "comment"].map((name) => [`docs/${name}.md`, ""])),
  "My Notes/spaced.md": "",
};
const marked = (path) => `The rule of ${path} holds.`;
const files = Object.fromEntries(
  Object.entries(IMPORTING).map(([path, text]) => [path, `${marked(path)}\n\n${text}\n`]),
);

test.each(["claude-code", "codex"])("%s is shown just the imports that init takes for targets", async (kind) => {
  const { instructions } = await findTargets(scratch(files), testHost());
  const targets = Object.fromEntries(instructions.map((path) => [path, files[path]]));
  const { requests } = await runCli(CLIS[kind].agent, { files, targets, script: steps({ text: "Done." }) });
  const shown = Object.keys(files).filter((path) => requests[0].text.includes(marked(path)));
  expect(shown).toHaveLength(7);
  expect(instructions).toEqual(shown.sort());
});

const helper = (mode = "") =>
  `---\nname: tidier\ndescription: Sorts the imports of a module.\n${mode}---\nPut the standard library first.\n`;

test("Claude Code is offered a subagent and a command, and gets their text when it uses them", async () => {
  const targets = {
    ".claude/agents/tidier.md": helper(),
    ".claude/commands/ship.md": "---\ndescription: Prepares a release.\n---\nRaise the version before you tag.\n",
  };
  const delegate = {
    tool: { name: "Agent", input: { subagent_type: "tidier", description: "Tidy", prompt: "Tidy." } },
  };
  const script = steps(CLIS["claude-code"].loadSkill("ship"), delegate, { text: "Done." });
  const run = await runCli(CLIS["claude-code"].agent, {
    targets,
    script: (request) => (request.text.includes("Put the standard library") ? { text: "Tidied." } : script(request)),
  });
  expect(Object.values(run.exposure)).toEqual(["text", "text"]);
});

test("OpenCode is offered a subagent", async () => {
  const targets = { ".opencode/agents/tidier.md": helper("mode: subagent\n") };
  const run = await runCli(CLIS.opencode.agent, { targets, script: steps({ text: "Done." }) });
  expect(Object.values(run.exposure)).toEqual(["description"]);
});
