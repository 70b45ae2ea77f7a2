/** Runs in the sandbox: one request, with AGENTS.md as the system prompt. What it prints is its answer. */
const PROGRAM = `
import { existsSync, readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
const { URL, KEY, MODEL } = process.env;
const messages = [
  { role: "system", content: existsSync("AGENTS.md") ? readFileSync("AGENTS.md", "utf8") : "" },
  { role: "user", content: await text(process.stdin) },
];
const reply = await fetch(URL, {
  method: "POST",
  headers: { authorization: "Bearer " + KEY },
  body: JSON.stringify({ model: MODEL, messages }),
});
if (!reply.ok) throw new Error(await reply.text());
console.log((await reply.json()).choices[0].message.content);
`;

/** @type {import("skill-evolve").EvolveModule} */
export default {
  agents: {
    "one-shot": {
      api: "openai",
      options: [],
      skillFolders: [],
      instructionFiles: ["AGENTS.md"],
      program: "one-shot",
      launch: ({ model }, prompt, { node, gatewayUrl, apiKey }) => ({
        argv: [node, "--input-type=module", "--eval", PROGRAM],
        env: { URL: `${gatewayUrl}/v1/chat/completions`, KEY: apiKey, MODEL: model },
        stdin: prompt,
      }),
    },
  },
};
