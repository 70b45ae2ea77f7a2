import type { Json } from "../../domain/json.ts";
import {
  amount,
  type Counted,
  type Format,
  firstSet,
  fromTotals,
  object,
  objects,
  objectsWithin,
  SSE_COMMENT,
  text,
} from "./format.ts";

// OpenAI's two APIs, Chat Completions and Responses, after what they share.

const openaiError: Format["error"] = (_status, code, message) => ({
  error: { message, type: code, param: null, code },
});

/** The APIs report the same figures under different names. */
function openaiCount(usage: Json, input: string, output: string): Counted | undefined {
  if (usage[input] === undefined) return undefined;
  const cache = object(usage[`${input}_details`]);
  return fromTotals({
    input: amount(usage[input]),
    // Some compatible servers leave thinking out of the output, but not out of the total.
    output: Math.max(amount(usage[output]), amount(usage.total_tokens) - amount(usage[input])),
    cacheRead: amount(cache.cached_tokens),
    cacheWrite: amount(cache.cache_write_tokens),
    thinking: amount(object(usage[`${output}_details`]).reasoning_tokens),
  });
}

function openaiForbidden(body: Json, conversation: unknown): string | undefined {
  const tier = text(body.service_tier ?? "auto");
  if (tier !== "auto" && tier !== "default") return `the service tier ${tier}`;
  return objectsWithin(conversation, ["parameters"]).some(isLink) ? "a linked or stored file" : undefined;
}

function isLink(part: Json): boolean {
  const urls = [part.image_url, part.video_url, part.audio_url, part.file_url, part.file_data];
  const addresses = urls.map((url) => object(url).url ?? url);
  return Boolean(part.file_id) || addresses.some((url) => typeof url === "string" && /^(?!data:)[^:]{0,99}:/.test(url));
}

const NOT_IN_CHAT = [
  "web_search_options",
  // Those of compatible servers and routers.
  ...["search_parameters", "enable_search", "data_sources", "plugins", "models", "fallbacks", "api_base", "base_url"],
];

export const chat: Format = {
  apis: ["openai", "openai-chat"],
  path: /^(?:\/v1)?(?<rest>\/chat\/completions)$/,
  conversation: "messages",
  keepAlive: SSE_COMMENT,

  forbidden(body) {
    const tool = objects(body.tools).find(({ type }) => type !== "function" && type !== "custom");
    if (tool) return `the tool ${text(tool.type)}`;
    return firstSet(body, NOT_IN_CHAT) ?? openaiForbidden(body, body.messages);
  },

  mostOutput: (body) => amount(body.max_completion_tokens ?? body.max_tokens) * (amount(body.n) || 1) || undefined,

  meterable(body) {
    const options = object(body.stream_options);
    if (!body.stream || options.include_usage === true) return undefined;
    return {
      body: { ...body, stream_options: { ...options, include_usage: true } },
      unasked: (event) => Boolean(event.usage) && objects(event.choices).length === 0,
    };
  },

  read: (payload) => ({
    usage: payload.usage,
    last: objects(payload.choices).some((choice) => choice.finish_reason),
    error: payload.error,
    tier: payload.service_tier,
  }),

  count: (usage) => openaiCount(usage, "prompt_tokens", "completion_tokens"),
  error: openaiError,

  question: (model, content) => ({
    path: "/v1/chat/completions",
    body: { model, messages: [{ role: "user", content }] },
  }),
  answer: (reply) => text(object(objects(reply.choices)[0]?.message).content),
  cutShort: (reply) => objects(reply.choices)[0]?.finish_reason === "length",
};

const NOT_IN_RESPONSES = ["previous_response_id", "conversation", "prompt", "background", "plugins", "models"];
const OFFLINE_TOOLS = ["function", "custom", "namespace", "local_shell", "apply_patch", "tool_search"];

export const responses: Format = {
  apis: ["openai"],
  path: /^(?:\/v1)?(?<rest>\/responses(?:\/compact|(?<free>\/input_tokens))?)$/,
  conversation: "input",
  keepAlive: SSE_COMMENT,

  forbidden(body) {
    const items = objects(body.input);
    // In code mode the tools come as an item of the input.
    const tool = [body, ...items].flatMap(toolsOf).find((offered) => !isOffline(offered));
    if (tool) return `the tool ${text(tool.type)}`;
    if (items.some((item) => item.type === "item_reference" || !(item.type || item.role))) return "a stored item";
    return firstSet(body, NOT_IN_RESPONSES) ?? openaiForbidden(body, body.input);
  },

  mostOutput: (body) => amount(body.max_output_tokens) || undefined,

  read(payload) {
    const response = object(payload.response ?? payload);
    return {
      usage: response.usage,
      tier: response.service_tier,
      last: payload.type === "response.completed" || payload.type === "response.incomplete",
      error: response.error ?? (payload.type === "error" || payload.type === "response.failed" ? payload : undefined),
    };
  },

  count: (usage) => openaiCount(usage, "input_tokens", "output_tokens"),
  error: openaiError,

  question: (model, input) => ({ path: "/v1/responses", body: { model, input, store: false } }),
  answer: (reply) =>
    objects(reply.output)
      .flatMap((item) => (item.type === "message" ? objects(item.content) : []))
      .map((part) => text(part.text))
      .join(""),
  cutShort: (reply) => object(reply.incomplete_details).reason === "max_output_tokens",
};

const toolsOf = (holder: Json): Json[] => objects(holder.tools).flatMap((tool) => [tool, ...toolsOf(tool)]);

const isOffline = ({ type, environment }: Json): boolean =>
  type === "shell" ? object(environment).type === "local" : OFFLINE_TOOLS.includes(text(type));
