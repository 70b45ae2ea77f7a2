import { TOOL_NAMES, type ToolName } from "../domain/environment.ts";
import type { Targets } from "../domain/targets.ts";

const SHELL_BLOCK = /^[ \t]*```(?:sh|bash|shell|zsh|console)?[ \t]*\r?\n([\s\S]*?)^[ \t]*```/gm;
const ANY_BLOCK = /^[ \t]*```[\s\S]*?^[ \t]*```/gm;
const INLINE = /`([^`\n]+ [^`\n]+)`/g;
const PROGRAM = /(?:^|&&|\|)[ \t]*(?:\$ +)?(?:\w+=\S* +)*([a-z][a-z\d_-]+)(?= +[\w."'-]|[ \t]*\r?$)/gm;

const OTHER_NAMES: Record<string, ToolName> = { cargo: "rust", uvx: "uv", python3: "python" };

/** The first word of each command that the instructions show. Prose and other code yield words that are no programs. */
export function namedPrograms(targets: Targets): string[] {
  const commands = Object.values(targets).flatMap((text) => {
    const blocks = (text.match(ANY_BLOCK) ?? []).flatMap((block) => [...block.matchAll(SHELL_BLOCK)]);
    return [...blocks, ...text.replace(ANY_BLOCK, "").matchAll(INLINE)].map(([, code = ""]) => code);
  });
  return [...new Set(commands.flatMap((code) => [...code.matchAll(PROGRAM)].map(([, name = ""]) => name)))];
}

/** The entry of `environment.toolchain` that brings a program, if one does. */
export const toolFor = (program: string): ToolName | undefined =>
  Object.hasOwn(OTHER_NAMES, program)
    ? OTHER_NAMES[program]
    : TOOL_NAMES.find((name) => name === program && name !== "node");
