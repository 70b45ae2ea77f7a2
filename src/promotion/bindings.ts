import { readFile } from "node:fs/promises";
import { join } from "node:path";
import stringify from "safe-stable-stringify";
import type { Config } from "../domain/config.ts";
import { digestOf } from "../domain/digest.ts";
import type { Environment } from "../domain/environment.ts";
import { type FrozenTask, type FrozenTest, storedSpec } from "../domain/generation.ts";
import type { Redact } from "../domain/redact.ts";
import type { PinnedTask } from "../domain/task.ts";

/** The project as it is now. Each part is asked for only when it is needed, and one that is missing counts as unchanged. */
export interface CurrentSetup {
  config: Config;
  redact: Redact;
  /** Those that the corpus still has, each on the commit and under the house rules that the test froze. */
  tasks(frozen: FrozenTask[]): Promise<PinnedTask[]>;
  agentVersion?(): Promise<string>;
  sandbox?(environment: Environment): Promise<string>;
}

const PARTS: Record<string, string> = {
  start: "start state (commit or workspace)",
  hidden: "hidden files",
};

/** The first way in which the project is not what a test measured, if there is one. */
export async function driftOf(test: FrozenTest, current: CurrentSetup): Promise<string | undefined> {
  const { agent, judge } = current.config;
  const setting = differenceOf(test.agent.spec, storedSpec(agent, current.redact));
  if (setting) return `The agent's ${setting}`;
  const judgeSetting = test.judge && differenceOf(test.judge, { model: judge?.model });
  if (judgeSetting) return `The judge's ${judgeSetting}`;
  for (const [path, digest] of Object.entries(test.skillFiles ?? {})) {
    const now = await readFile(join(current.config.repo, path)).then(digestOf, () => undefined);
    if (now !== digest) return `${path} changed after its skill was measured.`;
  }

  const tasks = new Map((await current.tasks(test.tasks)).map((task) => [task.id, task]));
  for (const { id, bindings, sandbox } of test.tasks) {
    const task = tasks.get(id);
    if (!task) return `The task ${id} is no longer in the corpus.`;
    const [part] = Object.entries(task.bindings).find(([name, digest]) => bindings[name] !== digest) ?? [];
    if (part) return `The ${PARTS[part] ?? part} of the task ${id} changed after it was measured.`;
    const now = (await current.sandbox?.(task.environment)) ?? sandbox;
    const flag = sandbox === "none" ? " (--unsafe-no-sandbox)" : "";
    if (now !== sandbox) return `The sandbox was ${sandbox}${flag}, and is now ${now}.`;
  }
  const version = (await current.agentVersion?.()) ?? test.agent.version;
  return version === test.agent.version
    ? undefined
    : `The agent version was ${test.agent.version}, and is now ${version}.`;
}

/** Names the first setting that differs. */
export function differenceOf(then: Record<string, unknown>, now: Record<string, unknown>): string | undefined {
  const shown = (value: unknown): string => stringify(value) ?? "not set";
  const key = Object.keys({ ...then, ...now }).find((name) => shown(then[name]) !== shown(now[name]));
  return key && `${key} was ${shown(then[key])} when it was measured, and is now ${shown(now[key])}.`;
}
