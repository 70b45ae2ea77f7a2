import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { z } from "zod";
import { digestOf } from "../domain/digest.ts";
import { messageOf } from "../domain/errors.ts";
import type { Provider } from "../domain/model.ts";
import { seededRandom, seedFrom } from "../domain/random.ts";
import { actAsAgent } from "./agent.ts";
import type { Conversation, Move } from "./conversation.ts";
import { actAsProposer } from "./proposer.ts";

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
export async function serveSimulatedModel(): Promise<{ url: string; close(): void }> {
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

function completionOf(model: string, move: Move, characters: number, turn: number): object {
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
