import { join } from "node:path";
import { execa } from "execa";
import type { Environment } from "../domain/environment.ts";
import type { Host } from "../domain/project.ts";
import type { PinnedFile } from "../domain/task.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { runScript } from "../workspace/start/script.ts";
import { type Edit, EMPTY, edited, justWritten } from "../workspace/tree.ts";
import type { Workspace, Workspaces } from "../workspace/workspaces.ts";

/** Applied in this order. A file with an absolute path is not laid, but mounted there for `run`. */
export interface Solution {
  files: PinnedFile[];
  patch?: string;
  run?: string;
  answer?: string;
}

export class SolutionFailed extends Error {}

interface Stage {
  host: Host;
  sandbox: Sandbox;
  workspaces: Workspaces;
  workspace: Workspace;
}

/** Does to the workspace what an agent would have to. */
export async function solve(
  stage: Stage,
  solution: Solution,
  environment: Environment,
  signal: AbortSignal,
): Promise<void> {
  const { host, sandbox, workspaces } = stage;
  const { slot, contents, files } = stage.workspace;
  const { patch, run } = solution;
  const edits = await contents.pinned(solution.files);
  await slot.become(await edited(files, justWritten(edits.filter(([path]) => !path.startsWith("/")))));
  if (patch) await slot.lend((folder) => applyPatch(host, folder, patch));
  if (!run) return;

  const outside = edits.flatMap(([path, entry]): Edit[] => (path.startsWith("/") ? [[path.slice(1), entry]] : []));
  const failure = await workspaces.withFiles(
    () => edited(EMPTY, outside),
    (shown) => {
      const mounts = [...shown.files.entries.keys()].map((name) => ({
        from: join(shown.slot.path, name),
        to: `/${name}`,
      }));
      return runScript({ host, sandbox, slot }, run, { environment, mounts }, signal);
    },
  );
  if (failure) throw new SolutionFailed(host.redact(`The solution ${failure}`));
}

/** Without a repository, git reads no config from the workspace. It writes through no link and outside no folder. */
async function applyPatch(host: Host, cwd: string, patch: string): Promise<void> {
  const env = { PATH: host.env.PATH, GIT_DIR: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  const input = patch.endsWith("\n") ? patch : `${patch}\n`;
  const { failed, stderr } = await execa("git", ["apply", "--whitespace=nowarn"], {
    cwd,
    env,
    extendEnv: false,
    input,
    reject: false,
  });
  if (failed) throw new SolutionFailed(host.redact(`The solution's patch does not apply:\n${stderr}`));
}
