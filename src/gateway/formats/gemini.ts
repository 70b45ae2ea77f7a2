import { amount, type Format, firstSet, fromTotals, object, objects, objectsWithin, text } from "./format.ts";

// The API takes each field in camel case and in snake case.
const OFFLINE_TOOL = /^function(Declarations|_declarations)$/;
const FORBIDDEN_FIELDS = ["cachedContent", "cached_content", "fileData", "file_data", "serviceTier", "service_tier"];
const TOOL_DATA = ["args", "response", "tools", "generationConfig", "generation_config"];

const STATUSES: Record<number, string> = { 402: "FAILED_PRECONDITION", 403: "PERMISSION_DENIED", 404: "NOT_FOUND" };

export const gemini: Format = {
  apis: ["gemini"],
  path: /^(?<rest>\/v1(?:beta|alpha)?\/models\/(?<model>[\w.:-]+):(?:generateContent|streamGenerateContent|(?<free>countTokens)))$/,
  conversation: "contents",
  // Google's SDK reads no further in a stream than its first comment.
  keepAlive: "\n",

  forbidden(body) {
    const parts = objectsWithin(body, TOOL_DATA);
    const tools = parts.flatMap((part) => objects(part.tools)).flatMap(Object.keys);
    const tool = tools.find((kind) => !OFFLINE_TOOL.test(kind));
    return tool ? `the tool ${tool}` : parts.map((part) => firstSet(part, FORBIDDEN_FIELDS)).find(Boolean);
  },

  mostOutput(body) {
    const { maxOutputTokens, candidateCount } = object(body.generationConfig);
    return amount(maxOutputTokens) * (amount(candidateCount) || 1) || undefined;
  },

  read: (payload) => ({
    usage: payload.usageMetadata,
    last:
      objects(payload.candidates).some((candidate) => candidate.finishReason) ||
      Boolean(object(payload.promptFeedback).blockReason),
    error: payload.error,
  }),

  count(usage) {
    if (usage.promptTokenCount === undefined) return undefined;
    const thinking = amount(usage.thoughtsTokenCount);
    return fromTotals({
      input: amount(usage.promptTokenCount) + amount(usage.toolUsePromptTokenCount),
      output: amount(usage.candidatesTokenCount) + thinking,
      cacheRead: amount(usage.cachedContentTokenCount),
      cacheWrite: 0,
      thinking,
    });
  },

  error: (code, _code, message) => ({ error: { code, message, status: STATUSES[code] ?? "INVALID_ARGUMENT" } }),

  question: (model, prompt) => ({
    path: `/v1beta/models/${model}:generateContent`,
    body: { contents: [{ role: "user", parts: [{ text: prompt }] }] },
  }),
  answer: (reply) =>
    objects(object(objects(reply.candidates)[0]?.content).parts)
      .map((part) => (part.thought ? "" : text(part.text)))
      .join(""),
  cutShort: (reply) => objects(reply.candidates)[0]?.finishReason === "MAX_TOKENS",
};
