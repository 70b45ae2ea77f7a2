import Anthropic from "@anthropic-ai/sdk";
import { clientOptions, runBuiltin } from "./builtin/loop.ts";
import { schemaOf } from "./builtin/tools.ts";

const DEFAULT_MAX_TOKENS = 8192;

await runBuiltin((job, system, tools) => {
  const client = new Anthropic({ ...clientOptions(job), baseURL: job.url });
  const messages: Anthropic.MessageParam[] = [{ role: "user", content: job.prompt }];
  const offered = tools.map((tool) => ({
    name: tool.name,
    description: tool.description,
    input_schema: schemaOf(tool),
  }));

  return async (results) => {
    const answers = results.map(({ id, text, failed }) => ({
      type: "tool_result" as const,
      tool_use_id: id,
      content: text,
      is_error: failed,
    }));
    // The mark goes on this request alone: it caches all before it, and a request may hold only four.
    const marked = answers.map((answer, at) =>
      at === answers.length - 1 ? { ...answer, cache_control: { type: "ephemeral" as const } } : answer,
    );
    const { content, stop_reason } = await client.messages.create({
      model: job.model,
      system: system || undefined,
      messages: answers.length > 0 ? [...messages, { role: "user", content: marked }] : messages,
      tools: offered.length > 0 ? offered : undefined,
      max_tokens: job.maxTokens ?? DEFAULT_MAX_TOKENS,
      // The SDK's types have dropped it, but older models and compatible servers take it.
      ...(job.temperature !== undefined && { temperature: job.temperature }),
      output_config: job.effort ? { effort: job.effort as Anthropic.OutputConfig["effort"] } : undefined,
    });
    if (answers.length > 0) messages.push({ role: "user", content: answers });
    messages.push({ role: "assistant", content });
    return {
      text: content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n"),
      calls: content.filter((block) => block.type === "tool_use"),
      cutShort: stop_reason === "max_tokens",
    };
  };
});
