import OpenAI from "openai";
import { jsonOf } from "../domain/json.ts";
import { clientOptions, OPENAI_REASONING, runBuiltin } from "./builtin/loop.ts";
import { schemaOf } from "./builtin/tools.ts";

await runBuiltin((job, system, tools) => {
  const client = new OpenAI({ ...clientOptions(job), baseURL: `${job.url}/v1` });
  const input: OpenAI.Responses.ResponseInput = [{ role: "user", content: job.prompt }];
  const offered = tools.map((tool) => ({
    type: "function" as const,
    name: tool.name,
    description: tool.description,
    parameters: schemaOf(tool),
    strict: false,
  }));

  return async (results) => {
    for (const { id, text } of results) input.push({ type: "function_call_output", call_id: id, output: text });
    const { output, incomplete_details } = await client.responses.create({
      model: job.model,
      instructions: system || undefined,
      input,
      tools: offered.length > 0 ? offered : undefined,
      max_output_tokens: job.maxTokens,
      temperature: job.temperature,
      reasoning: job.effort ? { effort: job.effort as OpenAI.ReasoningEffort } : undefined,
      // A trial may use nothing that is stored at the provider, so reasoning travels with each request.
      store: false,
      include: OPENAI_REASONING.test(job.model) ? ["reasoning.encrypted_content"] : undefined,
    });
    input.push(...(output as OpenAI.Responses.ResponseInput));
    const parts = output.flatMap((item) => (item.type === "message" ? item.content : []));
    const calls = output.filter((item) => item.type === "function_call");
    return {
      text: parts.map((part) => (part.type === "refusal" ? part.refusal : part.text)).join("\n"),
      calls: calls.map((call) => ({
        id: call.call_id,
        name: call.name,
        input: jsonOf(call.arguments) ?? call.arguments,
      })),
      cutShort: incomplete_details?.reason === "max_output_tokens",
    };
  };
});
