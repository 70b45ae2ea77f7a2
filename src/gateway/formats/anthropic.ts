import type { Json } from "../../domain/json.ts";
import { amount, type Format, firstSet, object, objects, objectsWithin, SSE_COMMENT, text } from "./format.ts";

const FORBIDDEN_FIELDS = ["mcp_servers", "container", "fallbacks", "inference_geo", "workspace_id"];
const OFFLINE_TOOL = /^(custom$|(bash|text_editor|computer|memory)_\d|tool_search_tool_)/;

const ERROR_TYPES: Record<number, string> = {
  402: "billing_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
};

export const anthropic: Format = {
  apis: ["anthropic"],
  path: /^(?<rest>\/v1\/messages(?<free>\/count_tokens)?)$/,
  conversation: "messages",
  keepAlive: SSE_COMMENT,

  forbidden(body) {
    const tool = objects(body.tools).find(({ type }) => !OFFLINE_TOOL.test(text(type ?? "custom")));
    if (tool) return `the tool ${text(tool.type)}`;
    if (body.speed === "fast") return "fast mode";
    if (object(body.thread).previous_message_id) return "a stored thread";
    const blocks = objectsWithin([body.system, body.messages], ["input", "input_schema"]);
    if (blocks.some((block) => block.file_id || object(block.source).type === "url")) return "a linked or stored file";
    return firstSet(body, FORBIDDEN_FIELDS);
  },

  mostOutput: (body) => amount(body.max_tokens) || undefined,

  read: (payload) => ({
    usage: payload.usage ?? object(payload.message).usage,
    last: payload.type === "message_stop",
    error: payload.error,
  }),

  count(usage) {
    if (usage.input_tokens === undefined) return undefined;
    // The top-level figures leave out what the provider spent on compacting the context.
    const parts = [usage, ...objects(usage.iterations).filter(({ type }) => type === "compaction")];
    const total = (read: (part: Json) => unknown): number => parts.reduce((sum, part) => sum + amount(read(part)), 0);
    const written = total((part) => part.output_tokens);
    const thinking = Math.min(written, amount(object(usage.output_tokens_details).thinking_tokens));
    return {
      input: total((part) => part.input_tokens),
      cacheRead: total((part) => part.cache_read_input_tokens),
      cacheWrite: total((part) => part.cache_creation_input_tokens),
      cacheWriteHour: total((part) => object(part.cache_creation).ephemeral_1h_input_tokens),
      output: written - thinking,
      thinking,
    };
  },

  error: (status, _code, message) => ({
    type: "error",
    error: { type: ERROR_TYPES[status] ?? "invalid_request_error", message },
  }),

  question: (model, content) => ({
    path: "/v1/messages",
    body: { model, max_tokens: 8192, messages: [{ role: "user", content }] },
  }),
  answer: (reply) =>
    objects(reply.content)
      .map((block) => text(block.text))
      .join(""),
  cutShort: (reply) => reply.stop_reason === "max_tokens",
};
