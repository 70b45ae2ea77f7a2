import { expect, test } from "vitest";
import { BUILTIN, modelProject, RULES } from "./support.ts";

const budget = { usd: 5, trials: 1 };

test("a run stops before it spends when the model would be shown no target", async () => {
  const { evolve, provider } = await modelProject({
    config: { targets: ["skills/**"] },
    files: { "skills/greet/SKILL.md": "", "skills/greet/page.md": RULES },
  });
  const { exitCode, stderr } = await evolve();
  expect(exitCode).toBe(3);
  expect(stderr).toMatch(/holds nothing of skills\/greet\/page.md.*Nothing was spent/s);
  expect(provider.requests).toEqual([]);
});

test.each([
  ["a file that the agent may yet open", { targets: ["guide.md"] }, /Note: .*holds nothing of guide.md/],
  ["a lone blank target", { targets: ["GEMINI.md", "first.md"] }, /Note: No file in .* matches first.md/],
  ["an empty incumbent", { targets: ["first.md"] }, /Note: No file in .* matches/],
  ["text that both arms get", { agent: { ...BUILTIN, system: RULES } }, /Note: .*still shown the text of AGENTS.md/],
])("a run notes %s, and goes on", async (_what, config, note) => {
  const { evolve, provider } = await modelProject({
    config: { budget, ...config },
    files: { "guide.md": RULES, "GEMINI.md": "---\nowner: docs\n---\n" },
  });
  const { exitCode, stderr } = await evolve();
  expect(exitCode).toBe(0);
  expect(stderr).toMatch(note);
  expect(provider.requests).toHaveLength(1);
});
