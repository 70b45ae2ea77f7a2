import OpenAI from "openai";
import { jsonOf } from "../domain/json.ts";
import { clientOptions, OPENAI_REASONING, runBuiltin } from "./builtin/loop.ts";
import { schemaOf } from "./builtin/tools.ts";

await runBuiltin((job, system, tools) => {
  const client = new OpenAI({ ...clientOptions(job), baseURL: `${job.url}/v1` });
  const messages: OpenAI.ChatCompletionMessageParam[] = system ? [{ role: "system", content: system }] : [];
  messages.push({ role: "user", content: job.prompt });
  const offered = tools.map((tool) => ({
    type: "function" as const,
    function: { name: tool.name, description: tool.description, parameters: schemaOf(tool) },
  }));

  return async (results) => {
    for (const { id, text } of results) messages.push({ role: "tool", tool_call_id: id, content: text });
    const { choices } = await client.chat.completions.create({
      model: job.model,
      messages,
      tools: offered.length > 0 ? offered : undefined,
      // OpenAI's reasoning models refuse `max_tokens`, which is the only name that some local servers know.
      [OPENAI_REASONING.test(job.model) ? "max_completion_tokens" : "max_tokens"]: job.maxTokens,
      temperature: job.temperature,
      reasoning_effort: job.effort as OpenAI.ReasoningEffort | undefined,
    });
    const choice = choices?.[0];
    if (!choice) throw new Error("The model's reply held no message.");
    messages.push(choice.message);
    const calls = (choice.message.tool_calls ?? []).filter((call) => "function" in call);
    return {
      text: choice.message.content ?? choice.message.refusal ?? "",
      // Arguments that are no JSON go on as text, and the tool tells the model so.
      calls: calls.map(({ id, function: call }) => ({
        id,
        name: call.name,
        input: jsonOf(call.arguments) ?? call.arguments,
      })),
      cutShort: choice.finish_reason === "length",
    };
  };
});
