import { anthropic } from "./anthropic.ts";
import { chat } from "./chat.ts";
import type { Format } from "./format.ts";
import { gemini } from "./gemini.ts";
import { responses } from "./responses.ts";

export const FORMATS = { anthropic, chat, responses, gemini } satisfies Record<string, Format>;
