import { expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { PRICE, SKILL } from "../agents/harness.ts";
import { gapsInPair, launchChromium, openIn, overflows, PHONE } from "../report/browser.ts";
import { projectAt } from "../support/project.ts";
import { mockProvider, steps } from "../support/provider.ts";
import { scratch } from "../support/scratch.ts";
import { CLI_PATH, CLIS } from "./clis.ts";

test("a report shows each CLI's own transcript whole, on a phone too", async () => {
  const clis = Object.values(CLIS);
  const provider = await mockProvider((request) => {
    const { loadSkill, write } = clis.find(({ agent }) => agent.model === request.model);
    const wide = { shell: "head -c 900 /dev/zero | tr '\\0' W; seq 60" };
    return steps(loadSkill("greet"), write("/workspace/new.txt", "shwmae\n"), wide, { text: "Greeted." })(request);
  });
  const [first, ...others] = clis.map(({ agent }) => agent);
  const config = {
    targets: ["skills/**/*.md"],
    agent: first,
    arms: Object.fromEntries(others.map((agent) => [agent.kind, { agent }])),
    prices: Object.fromEntries(clis.map(({ agent }) => [agent.model, PRICE])),
    budget: { usd: 20 },
  };
  const files = {
    "evolve.yaml": stringify(config),
    "skills/greet/SKILL.md": SKILL,
    "corpora/main/greet/task.yaml": "prompt: Greet Alys.\nchecks: [{ run: grep shwmae new.txt }]\n",
  };
  const { evolve } = projectAt(scratch(files), { ...provider.env, PATH: CLI_PATH });
  const arms = others.map(({ kind }) => kind);
  const { stdout, stderr } = await evolve("bench", "--runs", "1", "--workers", "2", "--json", "--arm", ...arms);
  const { report } = JSON.parse(stdout);
  expect(report, stderr).toBeDefined();

  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const page = await openIn(browser, report, PHONE);
  for (const arm of arms) {
    await page.locator(`td[data-label="${arm}"] .mark`).click();
    const sides = page.locator(".pair:target .side");
    expect(await sides.locator("h4").allInnerTexts()).toEqual(["incumbent scored 100%", `${arm} scored 100%`]);
    for (const transcript of await sides.locator(".scroller:has(.event)").allInnerTexts()) {
      expect(transcript).toMatch(/skill loaded\s+greet.*call .*new\.txt.*result\s.*W{900}.*agent\s+Greeted\./s);
    }
    expect(await sides.locator(".added").allInnerTexts()).toEqual(["+shwmae", "+shwmae"]);
    expect(await overflows(page, "html, #tasks .scroller, .pair:target .scroller")).toBe(false);
    expect(Math.max(...(await gapsInPair(page)))).toBeLessThan(PHONE.viewport.height / 2);
  }
});
