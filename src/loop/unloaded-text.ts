import { adapterOf } from "../agents/adapters.ts";
import { skillCuts } from "../agents/layout.ts";
import { stepsOf } from "../domain/agent.ts";
import { type Overlay, withOverlay } from "../domain/overlay.ts";
import type { Targets } from "../domain/targets.ts";
import type { PinnedTask } from "../domain/task.ts";
import { clip } from "../domain/words.ts";
import type { SandboxedProject } from "../trial/sandboxed.ts";
import { firstRequestOf } from "./checkups.ts";

/**
 * Why an overlay does not fit into what the agent loads: it adds text past the limit, pushes text past it, or changes
 * nothing before it. The agent is started without a model, so this is free, and holds for any limit in its settings.
 */
export async function unloadedText(
  sandboxed: SandboxedProject,
  task: PinnedTask | undefined,
  { targets, overlay }: { targets: Targets; overlay: Overlay },
  signal: AbortSignal = new AbortController().signal,
): Promise<string[]> {
  const { agent } = sandboxed.project.config;
  const edited = withOverlay(targets, overlay);
  const mayCut =
    stepsOf(agent).some((step) => adapterOf(step.agent.kind).cutsInstructions) ||
    Object.keys(skillCuts(agent, edited)).length > 0;
  if (!mayCut || !task) return [];
  const splitAtLimit = async (texts: Targets) => {
    // A task that cannot start says nothing of the edit, and trials record the cut too.
    const tried = await firstRequestOf(sandboxed, texts, task, signal).catch(() => signal.throwIfAborted());
    const cutAt = Object.entries(tried?.run.cutAt ?? {}).filter(([path]) => path in texts);
    return new Map(cutAt.map(([path, line]) => [path, split(texts[path] ?? "", line)]));
  };
  const after = await splitAtLimit(edited);
  if (after.size === 0) return [];
  const before = await splitAtLimit(targets);
  const isUnseen = (path: string): boolean => after.has(path) && after.get(path)?.loaded === before.get(path)?.loaded;

  return [...after].flatMap(([path, { line, unloaded }]) => {
    const where = `${path}: the agent stops loading this file at line ${line}`;
    const lost = unloaded.find((text) => text.trim() && !before.get(path)?.unloaded.includes(text));
    if (lost)
      return `${where}, so it would never see "${clip(lost.trim(), 80)}". Shorten the file, or move text into another.`;
    return path in overlay && Object.keys(overlay).every(isUnseen) ? `${where}, and nothing before that changes.` : [];
  });
}

function split(text: string, line: number): { line: number; loaded: string; unloaded: string[] } {
  const lines = text.split("\n");
  return { line, loaded: lines.slice(0, line - 1).join("\n"), unloaded: lines.slice(line - 1) };
}
