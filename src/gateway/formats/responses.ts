import type { Json } from "../../domain/json.ts";
import { amount, firstSet, object, objects, text } from "../json.ts";
import type { Format } from "./format.ts";
import { openaiCount, openaiError, openaiForbidden } from "./openai.ts";

const FORBIDDEN_FIELDS = ["previous_response_id", "conversation", "prompt", "background", "plugins", "models"];
const OFFLINE_TOOLS = ["function", "custom", "namespace", "local_shell", "apply_patch", "tool_search"];

export const responses: Format = {
  apis: ["openai"],
  path: /^(?:\/v1)?(?<rest>\/responses(?:\/compact|(?<free>\/input_tokens))?)$/,
  conversation: "input",

  forbidden(body) {
    const items = objects(body.input);
    // In code mode the tools come as an item of the input.
    const tool = [body, ...items].flatMap(toolsOf).find((offered) => !isOffline(offered));
    if (tool) return `the tool ${text(tool.type)}`;
    if (items.some((item) => item.type === "item_reference" || !(item.type || item.role))) return "a stored item";
    return firstSet(body, FORBIDDEN_FIELDS) ?? openaiForbidden(body, body.input);
  },

  mostOutput: (body) => amount(body.max_output_tokens) || undefined,

  read(payload) {
    const response = object(payload.response ?? payload);
    return {
      usage: response.usage,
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
