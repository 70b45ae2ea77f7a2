import type { Attempt } from "../../checks/attempt.ts";
import { pathMatcher } from "../../domain/targets.ts";
import type { PinnedTask } from "../../domain/task.ts";
import type { TranscriptEvent } from "../../domain/transcript.ts";
import type { Example } from "../../store/rule-file.ts";
import { unifiedDiff } from "../../workspace/patch.ts";

/** The texts of the changed files. A file that is only in `before` was deleted. */
export interface ChangedTexts {
  before: Record<string, string>;
  after: Record<string, string>;
}

/** Work as checks see it, held in memory. It can run no command. */
export async function attemptOf(
  { before, after }: ChangedTexts,
  { prompt = "", answer = "", transcript = [] as TranscriptEvent[] } = {},
): Promise<Attempt> {
  const states = { start: new Map(Object.entries(before)), result: new Map(Object.entries(after)) };
  const version = (text?: string) => (text === undefined ? undefined : { kind: "text" as const, mode: "100644", text });
  const differences = [...new Set([...states.start.keys(), ...states.result.keys()])]
    .map((path) => ({ path, before: version(states.start.get(path)), after: version(states.result.get(path)) }))
    .filter((file) => file.before?.text !== file.after?.text);
  const noWorkspace = () => Promise.reject(new Error("This work has no workspace."));
  return {
    task: { prompt, outputs: [] as string[] } as PinnedTask,
    answer,
    transcript,
    changes: differences.map(({ path, before, after }) => ({
      path,
      status: !after ? "deleted" : before ? "modified" : "added",
      kind: "text",
      text: after?.text,
    })),
    patch: (await unifiedDiff(differences)).patch,
    ignored: [],
    read: async (path, state) => states[state].get(path),
    list: async (globs) => [...states.result.keys()].filter((path) => pathMatcher(globs)(path)),
    ...{ restore: noWorkspace, layHidden: noWorkspace, write: noWorkspace, undoing: noWorkspace },
    ...{ run: noWorkspace, askJudge: noWorkspace },
  };
}

export function attemptOfExample({ before = {}, after = {}, steps = [], answer }: Example): Promise<Attempt> {
  const transcript = steps
    .flatMap((step) => Object.entries(step))
    .map(([action, subject]) => ({ type: "tool_call", name: action, action, subject, input: {} }) as TranscriptEvent);
  // An example that shows an edit as a step alone has still changed that file.
  const edited = steps.flatMap(({ edit }) => (edit ? [[edit, `${before[edit] ?? ""}\n`]] : []));
  return attemptOf({ before, after: { ...before, ...Object.fromEntries(edited), ...after } }, { answer, transcript });
}
