// The least that counts as an MCP server over stdio: one tool, which tells the tide.
import { createInterface } from "node:readline";

const answers = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "tides", version: "1" },
  }),
  "tools/list": () => ({
    tools: [{ name: "high_water", description: "Tells the tide.", inputSchema: { type: "object", properties: {} } }],
  }),
  "tools/call": () => ({ content: [{ type: "text", text: `High water at ${process.env.PORT_NAME}.` }] }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const outcome = answers[method] ? { result: answers[method](params) } : { error: { code: -32601, message: method } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...outcome }));
}
