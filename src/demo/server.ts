import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { z } from "zod";
import { digestOf } from "../domain/digest.ts";
import { messageOf } from "../domain/errors.ts";
import type { Provider } from "../domain/model.ts";
import { type Random, seededRandom, seedFrom } from "../domain/random.ts";

const requestSchema = z.object({
  model: z.string(),
  messages: z.array(z.object({ role: z.string(), content: z.string().nullish() })),
});

/** The example's model. The port is chosen when its server starts. */
export const simulated: Provider = {
  api: "openai-chat",
  url: "http://127.0.0.1/v1",
  serve: serveSimulatedModel,
  simulated: true,
};

/** Serves the example's simulated model on loopback, as an OpenAI Chat endpoint. */
async function serveSimulatedModel(): Promise<{ url: string; close(): void }> {
  const seen = new Map<string, number>();
  // The nth time that a conversation comes up it gets the same noise, in whatever order trials run.
  const noiseFor = (conversation: Conversation) => {
    const key = digestOf(JSON.stringify(conversation));
    seen.set(key, (seen.get(key) ?? 0) + 1);
    return seededRandom(seedFrom(`${key} ${seen.get(key)}`));
  };
  const answer = (body: unknown): object => {
    const { model, messages } = requestSchema.parse(body);
    const said = (role: string): string[] =>
      messages.filter((one) => one.role === role).map(({ content }) => content ?? "");
    const conversation = { system: said("system").join("\n"), prompt: said("user").join("\n"), results: said("tool") };
    const act = conversation.prompt.includes("/evidence/") ? actAsProposer : actAsAgent;
    return completionOf(model, act(conversation, noiseFor(conversation)), JSON.stringify(body).length, messages.length);
  };

  const server = createServer(async (request, response) => {
    const [status, body] = await json(request)
      .then((sent) => [200, answer(sent)] as const)
      .catch((error: unknown) => [400, { error: { message: `The simulated model: ${messageOf(error)}` } }] as const);
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    close: () => server.close().closeAllConnections(),
  };
}

const CHARACTERS_PER_TOKEN = 4;

function completionOf(model: string, move: SimulatedReply, characters: number, turn: number): object {
  const call = "tool" in move && { name: move.tool, arguments: JSON.stringify(move.input) };
  const message = {
    role: "assistant",
    content: "text" in move ? move.text : null,
    ...(call && { tool_calls: [{ id: `call_${turn}`, type: "function", function: call }] }),
  };
  const [input = 0, output = 0] = [characters, JSON.stringify(message).length].map((size) =>
    Math.ceil(size / CHARACTERS_PER_TOKEN),
  );
  return {
    id: `simulated-${turn}`,
    object: "chat.completion",
    model,
    choices: [{ index: 0, message, finish_reason: call ? "tool_calls" : "stop" }],
    usage: { prompt_tokens: input, completion_tokens: output, total_tokens: input + output },
  };
}

/** What the simulated model has been told so far. */
interface Conversation {
  system: string;
  prompt: string;
  /** What its tool calls gave back, in order. */
  results: string[];
}

type SimulatedReply = { text: string } | { tool: string; input: Record<string, string> };

/** How often it overlooks a rule that it has read. */
const SLIP = 0.015;

const MONTHS = "January February March April May June July August September October November December".split(" ");
const DATE = new RegExp(`(\\d{1,2}) (${MONTHS.join("|")}) (\\d{4})`);

/** The kinds of rule that it understands. Each takes its form from the example that the skill's line gives. */
const RULES: { about: RegExp; apply(entry: string, example: string): string }[] = [
  {
    about: /ticket/i,
    apply: (entry, example) => entry.replace(/\(ticket (\d+)\)/, (_all, id) => example.replace(/\d+/, id)),
  },
  {
    about: /breaking/i,
    apply: (entry, example) => entry.replace(/^(.*) This breaks .*$/, (_all, change) => `${example} ${change}`),
  },
  {
    about: /\bdates?\b/i,
    apply: (entry, example) =>
      entry.replace(DATE, (_all, day: string, month: string, year: string) => {
        const numbers = [year, String(MONTHS.indexOf(month) + 1).padStart(2, "0"), day.padStart(2, "0")];
        return (/^\d{4}/.test(example) ? numbers : numbers.reverse()).join(/\D/.exec(example)?.[0] ?? "");
      }),
  },
];

/** Loads the skill whose description fits, writes the changelog entry as that skill says, and stops. */
function actAsAgent({ system, prompt, results }: Conversation, random: Random): SimulatedReply {
  const skill = /^- ([\w-]+): .*changelog/im.exec(system)?.[1];
  if (skill && results.length === 0) return { tool: "load_skill", input: { name: skill } };
  if (results.length > (skill ? 1 : 0)) return { text: "The entry is in CHANGELOG.md." };

  const lines = `${system}\n${results[0] ?? ""}`.split("\n").reverse();
  let entry = prompt.slice(prompt.indexOf(":") + 1).trim();
  for (const { about, apply } of RULES) {
    const example = lines.flatMap((line) => (about.test(line) && /`([^`]+)`/.exec(line)?.[1]) || [])[0];
    if (example && random() >= SLIP) entry = apply(entry, example.trim());
  }
  return { tool: "write_file", input: { path: "CHANGELOG.md", content: `# Unreleased\n\n- ${entry}\n` } };
}

const SURVEY = "cat /evidence/index.md /evidence/notebook.md; echo; echo Skill: $(find . -name SKILL.md | head -n 1)";

/** Copies the first complaint of the checks that is in neither the skill nor the notebook into the skill, as a rule. */
function actAsProposer({ results }: Conversation): SimulatedReply {
  const [survey, skill, written] = results;
  if (survey === undefined) return { tool: "bash", input: { command: SURVEY } };
  const path = /^Skill: (.+)$/m.exec(survey)?.[1];
  if (!path) return { text: "There is no skill to edit." };
  if (skill === undefined) return { tool: "read_file", input: { path } };

  const [index = "", notebook = ""] = survey.split("# Notebook");
  const lesson = [...index.matchAll(/^\d+\. (.+) \(([^()]+)\)$/gm)]
    .map(([, rule = "", tasks = ""]) => ({ rule, tasks }))
    .find(({ rule }) => !skill.includes(rule) && !notebook.includes(rule));
  if (!lesson) return { text: "The evidence holds no complaint that has not been tried." };
  if (written === undefined)
    return { tool: "write_file", input: { path, content: `${skill.trimEnd()}\n- ${lesson.rule}\n` } };
  const evidence = "The check asks for this, and the skill does not say it.";
  return { text: `Add the rule "${lesson.rule}"\n\nWhy: ${evidence}\nFixes: ${lesson.tasks}` };
}
