import { amount, firstSet, object, objects, text } from "../json.ts";
import type { Format } from "./format.ts";
import { openaiCount, openaiError, openaiForbidden } from "./openai.ts";

const FORBIDDEN_FIELDS = [
  "web_search_options",
  // Those of compatible servers and routers.
  ...["search_parameters", "enable_search", "data_sources", "plugins", "models", "fallbacks", "api_base", "base_url"],
];

export const chat: Format = {
  apis: ["openai", "openai-chat"],
  path: /^(?:\/v1)?(?<rest>\/chat\/completions)$/,
  conversation: "messages",

  forbidden(body) {
    const tool = objects(body.tools).find(({ type }) => type !== "function" && type !== "custom");
    if (tool) return `the tool ${text(tool.type)}`;
    return firstSet(body, FORBIDDEN_FIELDS) ?? openaiForbidden(body, body.messages);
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
