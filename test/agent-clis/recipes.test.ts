import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { usableAgentSchema } from "../../src/agents/adapters.ts";
import { configSchema } from "../../src/domain/config.ts";
import { priceOf } from "../../src/gateway/prices.ts";
import { runAgent } from "../agents/harness.ts";
import { mockProvider, steps } from "../support/provider.ts";
import { CLI_PATH } from "./clis.ts";

const PAGE = readFileSync(join(import.meta.dirname, "../../docs/providers.md"), "utf8");
const RECIPES = parseAllDocuments(/## Recipes.*?```yaml\n(.*?)```/s.exec(PAGE)[1]).map((recipe) => [
  /^# (.*)/m.exec(String(recipe))[1],
  recipe.toJS(),
]);

const KEY = "the-recipe's-key";
const [AS_HEADER, AS_BEARER] = [{ "x-api-key": KEY }, { authorization: `Bearer ${KEY}` }];

/** By a word of the recipe's title: the path and the credentials that the service documents. */
const SERVICES = {
  Bedrock: ["/anthropic/v1/messages", AS_HEADER],
  Foundry: ["/anthropic/v1/messages", AS_HEADER],
  Azure: ["/openai/v1/responses", AS_BEARER],
  OpenRouter: ["/api/v1/messages", AS_BEARER],
  LiteLLM: ["/v1/messages", AS_BEARER],
  Ollama: ["/v1/chat/completions", {}],
};

test.each(Object.entries(SERVICES))(
  "the recipe for %s has a price, and its agent works",
  async (name, [path, auth]) => {
    const [, recipe] = RECIPES.find(([title]) => title.includes(name));
    const { agent, environment, prices } = configSchema.parse({ targets: ["AGENTS.md"], ...recipe });
    usableAgentSchema.parse(agent);
    expect(await priceOf(agent, prices)).toBeDefined();

    const work = steps({ shell: "echo hi > made.txt" }, {});
    const service = await mockProvider((request) => {
      const credentials = { "x-api-key": request.headers["x-api-key"], authorization: request.headers.authorization };
      if (request.path.split("?")[0] !== path || request.model !== agent.model) return { status: 404 };
      return Object.entries(credentials).every(([header, value]) => auth[header] === value)
        ? work(request)
        : { status: 401 };
    });
    const baseUrl = service.url + new URL(agent.baseUrl).pathname;
    const env = { PATH: CLI_PATH, ...(agent.keyEnv && { [agent.keyEnv]: KEY }) };
    const run = await runAgent({ ...agent, baseUrl }, { keyless: true, env, environment });
    expect([run.ending, run.answer, run.usage.turns]).toEqual([undefined, "done", 2]);
    expect(run.file("made.txt")).toBe("hi\n");
  },
);

test("every recipe is tested", () => {
  expect(RECIPES).toHaveLength(Object.keys(SERVICES).length);
});
