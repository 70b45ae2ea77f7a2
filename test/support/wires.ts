/** How the mock provider reads and writes each API. It shares no code with the gateway that it tests. */

const named = (event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;
const plain = (event) => `data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`;
const list = (value) => (Array.isArray(value) ? value : []);
const prompt = (usage) => usage.input + usage.cacheRead + usage.cacheWrite;
const written = (usage) => usage.output + usage.thinking;

const ANTHROPIC_ERRORS = {
  400: "invalid_request_error",
  401: "authentication_error",
  403: "permission_error",
  404: "not_found_error",
  429: "rate_limit_error",
  529: "overloaded_error",
};

const anthropic = {
  path: /\/messages/,
  frame: named,
  tools: (body) => list(body.tools).map((tool) => tool.name),
  results: (body) =>
    list(body.messages)
      .flatMap((message) => list(message.content))
      .filter((block) => block.type === "tool_result")
      .map((block) => block.content ?? ""),
  error: (status, { type = ANTHROPIC_ERRORS[status] ?? "api_error", message = `mock ${status}`, details } = {}) => ({
    type: "error",
    error: { type, message, details },
  }),
  streamError: (error) => anthropic.error(529, error),
  whole: ({ id, model, text, tool, usage, refuses }) => ({
    ...{ id: `msg_${id}`, type: "message", role: "assistant", model, stop_sequence: null },
    content: [text && { type: "text", text }, tool && { type: "tool_use", id: `toolu_${id}`, ...tool }].filter(Boolean),
    stop_reason: refuses ? "refusal" : tool ? "tool_use" : "end_turn",
    usage: usage && {
      input_tokens: usage.input,
      cache_read_input_tokens: usage.cacheRead,
      cache_creation_input_tokens: usage.cacheWrite,
      cache_creation: {
        ephemeral_5m_input_tokens: usage.cacheWrite - usage.cacheWriteHour,
        ephemeral_1h_input_tokens: usage.cacheWriteHour,
      },
      output_tokens: written(usage),
      output_tokens_details: { thinking_tokens: usage.thinking },
    },
  }),
  events(turn) {
    const { content, stop_reason, usage, ...message } = anthropic.whole(turn);
    const { output_tokens, output_tokens_details, ...input } = usage ?? {};
    const opening = { ...message, content: [], stop_reason: null, usage: usage && { ...input, output_tokens: 1 } };
    return [
      { type: "message_start", message: opening },
      ...content.flatMap((block, index) => {
        const [empty, delta] = block.text
          ? [{ text: "" }, { type: "text_delta", text: block.text }]
          : [{ input: {} }, { type: "input_json_delta", partial_json: JSON.stringify(block.input) }];
        return [
          { type: "content_block_start", index, content_block: { ...block, ...empty } },
          { type: "content_block_delta", index, delta },
          { type: "content_block_stop", index },
        ];
      }),
      {
        type: "message_delta",
        delta: {
          stop_reason,
          stop_sequence: null,
          ...(turn.refuses && { stop_details: { type: "refusal", category: "cyber" } }),
        },
        usage: usage && { input_tokens: null, output_tokens, output_tokens_details },
      },
      { type: "message_stop" },
    ];
  },
};

const openaiError = (
  status,
  { type = status >= 500 ? "server_error" : "error", message = `mock ${status}`, code = type } = {},
) => ({
  error: { message, type, param: null, code },
});

const toolNames = (tools) => list(tools).flatMap((tool) => (tool.tools ? toolNames(tool.tools) : [tool.name]));

function responsesCall(id, { name, namespace, input }) {
  const call = { id: `fc_${id}`, call_id: `call_${id}`, name, namespace, status: "completed" };
  if (typeof input === "string") return { type: "custom_tool_call", ...call, input };
  return { type: "function_call", ...call, arguments: JSON.stringify(input) };
}

const responses = {
  path: /\/responses/,
  frame: named,
  tools: (body) => toolNames([...list(body.tools), ...list(body.input).filter((item) => item.tools)]),
  results: (body) => list(body.input).flatMap((item) => (item.type?.endsWith("_call_output") ? [item.output] : [])),
  error: openaiError,
  streamError: (error) => ({ type: "response.failed", response: { status: "failed", ...openaiError(500, error) } }),
  whole: ({ id, model, text, tool, usage, tier, cutShort }) => ({
    ...{ id: `resp_${id}`, object: "response", created_at: 1, status: "completed", error: null, model },
    service_tier: tier,
    ...(cutShort && { status: "incomplete", incomplete_details: { reason: "max_output_tokens" } }),
    output: [
      text && {
        ...{ type: "message", id: `msg_${id}`, role: "assistant", status: "completed" },
        content: [{ type: "output_text", text, annotations: [] }],
      },
      tool && responsesCall(id, tool),
    ].filter(Boolean),
    usage: usage && {
      input_tokens: prompt(usage),
      input_tokens_details: { cached_tokens: usage.cacheRead, cache_write_tokens: usage.cacheWrite },
      output_tokens: written(usage),
      output_tokens_details: { reasoning_tokens: usage.thinking },
      total_tokens: prompt(usage) + written(usage),
    },
  }),
  events(turn) {
    const response = responses.whole(turn);
    return [
      { type: "response.created", response: { ...response, status: "in_progress", output: [], usage: null } },
      ...response.output.flatMap((item, output_index) => {
        const place = { output_index, item_id: item.id, content_index: 0 };
        const text = [
          { type: "response.content_part.added", ...place, part: { type: "output_text", text: "", annotations: [] } },
          { type: "response.output_text.delta", ...place, delta: turn.text },
        ];
        return [
          { type: "response.output_item.added", output_index, item: item.content ? { ...item, content: [] } : item },
          ...(item.content ? text : []),
          { type: "response.output_item.done", output_index, item },
        ];
      }),
      { type: "response.completed", response },
    ].map((event, sequence_number) => ({ ...event, sequence_number }));
  },
};

const chat = {
  path: /\/chat\/completions/,
  frame: plain,
  tools: (body) => list(body.tools).map((tool) => tool.function?.name),
  results: (body) => list(body.messages).flatMap((message) => (message.role === "tool" ? [message.content] : [])),
  error: openaiError,
  streamError: (error) => openaiError(500, error),
  whole({ id, model, text, tool, usage, cutShort, tier }) {
    const call = tool && { name: tool.name, arguments: JSON.stringify(tool.input) };
    const tool_calls = call && [{ index: 0, id: `call_${id}`, type: "function", function: call }];
    const message = { role: "assistant", content: text || null, tool_calls };
    return {
      ...{ id: `chatcmpl-${id}`, object: "chat.completion", created: 1, model, service_tier: tier },
      choices: [{ index: 0, message, finish_reason: cutShort ? "length" : tool ? "tool_calls" : "stop" }],
      usage: usage && {
        prompt_tokens: prompt(usage),
        prompt_tokens_details: { cached_tokens: usage.cacheRead, cache_write_tokens: usage.cacheWrite },
        completion_tokens: written(usage),
        completion_tokens_details: { reasoning_tokens: usage.thinking },
        total_tokens: prompt(usage) + written(usage),
      },
    };
  },
  events(turn, body) {
    const { choices, usage, ...rest } = { ...chat.whole(turn), object: "chat.completion.chunk" };
    const [{ message, finish_reason }] = choices;
    const chunk = (delta, finish_reason = null) => ({ ...rest, choices: [{ index: 0, delta, finish_reason }] });
    return [
      chunk({ role: "assistant", content: "" }),
      chunk(message),
      chunk({}, finish_reason),
      ...(usage && body.stream_options?.include_usage ? [{ ...rest, choices: [], usage }] : []),
      "[DONE]",
    ];
  },
};

const GEMINI_ERRORS = {
  400: "INVALID_ARGUMENT",
  403: "PERMISSION_DENIED",
  404: "NOT_FOUND",
  429: "RESOURCE_EXHAUSTED",
};

const gemini = {
  path: /\/models\/.+:/,
  frame: plain,
  tools: (body) => list(body.tools).flatMap((tool) => toolNames(tool.functionDeclarations)),
  results: (body) =>
    list(body.contents)
      .flatMap((content) => list(content.parts))
      .flatMap((part) => (part.functionResponse ? [part.functionResponse.response] : [])),
  error: (code, { type = GEMINI_ERRORS[code] ?? "UNAVAILABLE", message = `mock ${code}`, details } = {}) => ({
    error: { code, message, status: type, details },
  }),
  streamError: (error) => gemini.error(503, error),
  whole({ model, text, tool, usage }) {
    const parts = [text && { text }, tool && { functionCall: { name: tool.name, args: tool.input } }].filter(Boolean);
    return {
      candidates: [{ index: 0, content: { role: "model", parts }, finishReason: "STOP" }],
      modelVersion: model,
      usageMetadata: usage && {
        promptTokenCount: prompt(usage),
        cachedContentTokenCount: usage.cacheRead,
        candidatesTokenCount: usage.output,
        thoughtsTokenCount: usage.thinking,
        totalTokenCount: prompt(usage) + written(usage),
      },
    };
  },
  events(turn) {
    const hasBegun = turn.pause || (turn.cut && turn.cut !== "refusal");
    const parts = [hasBegun ? { text: "**Thinking**", thought: true } : { text: "" }];
    return [
      { candidates: [{ index: 0, content: { role: "model", parts } }], modelVersion: turn.model },
      gemini.whole(turn),
    ];
  },
};

export const WIRES = { anthropic, responses, chat, gemini };
