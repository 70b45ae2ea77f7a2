import { posix } from "node:path";
import stringify from "safe-stable-stringify";
import { fieldsOf } from "./front-matter.ts";
import type { Overlay } from "./overlay.ts";
import type { Targets } from "./targets.ts";
import { clip } from "./words.ts";

/** Agents keep gaining settings, so the list is of the fields that only describe, and any other counts as a setting. */
const DESCRIPTIVE =
  /^(name|title|description|when[-_]to[-_]use|argument-hint|arguments|license|compatibility|metadata|version|author|tags|color|paths|globs)$/;

/** Claude Code's inline and fenced forms, and Gemini CLI's. */
const RUNS_ON_LOAD = /(?<!\S)!`[^`]+`|```![\s\S]*?(?:```|$)|!\{[^}]+\}/g;

const SETTINGS_FILE =
  /(^|\/)(settings(\.local)?|\.?mcp|hooks|plugin|opencode)\.jsonc?$|(^|\/)\.codex\/.*\.(toml|rules)$/;

/**
 * How an overlay changes what an agent may do without asking: its tools, hooks, model and the commands that run on
 * load. A sandboxed trial cannot measure that. Taking a setting away counts too, since it may be a restriction.
 */
export function powersOf(targets: Targets, overlay: Overlay): string[] {
  const inForce = Object.values(targets)
    .flatMap((text) => [...settingsIn(text).values(), ...commandsIn(text)])
    .join("\n");
  return Object.entries(overlay).flatMap(([path, text]) => {
    const isRun = !path.endsWith(".md") && inForce.includes(posix.basename(path));
    const changes = [
      ...(SETTINGS_FILE.test(path) ? ["it holds an agent's settings"] : []),
      ...(isRun ? ["a setting or a command that runs on load names it"] : []),
      ...(text === null ? [] : changesIn(targets[path] ?? "", text)),
    ];
    return changes.map((change) => `${path}: changes the agent's powers: ${clip(change.replace(/\s+/g, " "), 300)}`);
  });
}

function changesIn(before: string, after: string): string[] {
  const [had, has] = [settingsIn(before), settingsIn(after)];
  const settings = [...new Set([...had.keys(), ...has.keys()])].filter((key) => had.get(key) !== has.get(key));
  const known = commandsIn(before);
  return [
    ...settings.map((key) => (has.has(key) ? `sets ${key} to ${has.get(key)}` : `removes ${key}`)),
    ...commandsIn(after).flatMap((command) => (known.includes(command) ? [] : `runs ${command} on load`)),
  ];
}

const settingsIn = (text: string): Map<string, string | undefined> =>
  new Map(
    Object.entries(fieldsOf(text)).flatMap(([key, value]) => (DESCRIPTIVE.test(key) ? [] : [[key, stringify(value)]])),
  );

const commandsIn = (text: string): string[] => [...new Set(text.match(RUNS_ON_LOAD))];
