import { expect, test } from "vitest";
import { agentPaths, layoutFor } from "../../src/agents/layout.ts";
import { pathMatcher } from "../../src/domain/targets.ts";

const agent = (kind, ...others) => ({
  kind,
  model: "m",
  ...(others.length > 0 && { steps: [kind, ...others].map((kind) => ({ prompt: "", agent: { kind, model: "m" } })) }),
});

/** The paths that are laid besides the targets. Each target's text is its own path. */
function copies(spec, paths, holds) {
  const targets = Object.fromEntries(paths.map((path) => [path, path]));
  const files = layoutFor(spec, targets, holds);
  expect(files).toMatchObject(targets);
  return Object.fromEntries(Object.entries(files).filter(([path]) => !(path in targets)));
}

test.each([
  ["claude-code", "skills", ".claude/skills"],
  ["claude-code", ".agents/skills", ".claude/skills"],
  ["claude-code", ".claude/skills/team", ".claude/skills"],
  ["codex", ".claude/skills", ".agents/skills"],
  ["gemini", "plugins/kit/skills", ".agents/skills"],
  ["opencode", "skills", ".agents/skills"],
  ["builtin", ".gemini/skills", ".agents/skills"],
])("%s gets a skill of %s in %s, with its pages", (kind, from, to) => {
  expect(copies(agent(kind), [`${from}/a/SKILL.md`, `${from}/a/ref/b.md`])).toEqual({
    [`${to}/a/SKILL.md`]: `${from}/a/SKILL.md`,
    [`${to}/a/ref/b.md`]: `${from}/a/ref/b.md`,
  });
});

test.each([
  ["claude-code", [".claude/skills/a/SKILL.md", "skills/a/SKILL.md", "CLAUDE.md", "AGENTS.md"]],
  ["claude-code", [".claude/CLAUDE.md", ".claude/skills/a/SKILL.md", ".claude/skills/a/sample/SKILL.md"]],
  ["codex", [".codex/skills/a/SKILL.md", ".codex/skills/a/CLAUDE.md", "docs/NOT-CLAUDE.md"]],
  ["opencode", [".claude/skills/a/SKILL.md", "CLAUDE.md"]],
  ["command", ["skills/a/SKILL.md", "GEMINI.md"]],
])("%s gets no copy of %j", (kind, paths) => {
  expect(copies(agent(kind), paths)).toEqual({});
});

test("a skill that is the whole repository is laid under the name that it gives itself", () => {
  const targets = { "SKILL.md": "---\r\nname: 'greet'\r\n---\r\n", "references/a.md": "A", "AGENTS.md": "B" };
  expect(Object.keys(layoutFor(agent("codex"), targets)).slice(3)).toEqual([
    ".agents/skills/greet/SKILL.md",
    ".agents/skills/greet/references/a.md",
  ]);
});

test("one copy serves two agents when it can", () => {
  expect(Object.keys(copies(agent("opencode", "claude-code"), ["skills/a/SKILL.md"]))).toEqual([
    ".claude/skills/a/SKILL.md",
  ]);
});

test("instruction files get the agent's own name, in each folder", () => {
  expect(copies(agent("gemini"), ["CLAUDE.md", "AGENTS.md", "web/.claude/CLAUDE.md"])).toEqual({
    "GEMINI.md": "AGENTS.md",
    "web/GEMINI.md": "web/.claude/CLAUDE.md",
  });
});

test("a copy holds what its original imports, unless its reader follows the same imports", () => {
  const targets = {
    "CLAUDE.md": "See @docs/a.md",
    "docs/a.md": "A rule.",
    "web/.claude/CLAUDE.md": "@../../docs/a.md",
  };
  expect(layoutFor(agent("codex"), targets)["AGENTS.md"]).toBe("See @docs/a.md\n\nA rule.");
  expect(layoutFor(agent("gemini"), targets)).toMatchObject({
    "GEMINI.md": "See @docs/a.md",
    "web/GEMINI.md": "@../../docs/a.md\n\nA rule.",
  });
});

test("Claude Code alone gets a plugin's subagents and commands as the project's", () => {
  const paths = ["kit/agents/a.md", "commands/b.md", "docs/commands/c.md", ".claude/skills/d/agents/e.md"];
  expect(copies(agent("claude-code"), paths)).toEqual({
    ".claude/agents/a.md": "kit/agents/a.md",
    ".claude/commands/b.md": "commands/b.md",
  });
  expect(copies(agent("codex"), paths)).toEqual({});
  expect(Object.keys(copies(agent("claude-code"), ["kit/SKILL.md", "kit/agents/a.md"]))).toEqual([
    ".claude/skills/kit/SKILL.md",
    ".claude/skills/kit/agents/a.md",
  ]);
});

test("no copy hides an instruction file that the workspace has of its own", () => {
  expect(copies(agent("claude-code"), ["AGENTS.md"], (path) => path === "CLAUDE.md")).toEqual({});
});

test.each(["claude-code", "codex", "gemini", "opencode", "builtin"])("%s reads all that is laid for it", (kind) => {
  const reads = pathMatcher(agentPaths(agent(kind)));
  const laid = Object.keys(copies(agent(kind), ["skills/a/SKILL.md", "GEMINI.md", "web/CLAUDE.md"]));
  expect(laid.length).toBeGreaterThan(0);
  expect(laid.filter((path) => !reads(path))).toEqual([]);
  expect(["skills/a/SKILL.md", "README.md"].filter((path) => reads(path))).toEqual([]);
});
