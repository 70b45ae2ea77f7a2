import type { AgentKind } from "../domain/agent.ts";
import type { Adapter } from "./adapter.ts";
import { builtin } from "./kinds/builtin.ts";
import { claudeCode } from "./kinds/claude-code.ts";
import { codex } from "./kinds/codex.ts";
import { command } from "./kinds/command.ts";
import { gemini } from "./kinds/gemini.ts";
import { opencode } from "./kinds/opencode.ts";

export const ADAPTERS: Record<AgentKind, Adapter> = {
  "claude-code": claudeCode,
  codex,
  gemini,
  opencode,
  builtin,
  command,
};

export const INSTRUCTION_FILES = new Set(Object.values(ADAPTERS).flatMap(({ instructionFiles }) => instructionFiles));
