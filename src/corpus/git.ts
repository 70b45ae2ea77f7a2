import { ExecaError, execa } from "execa";
import { messageOf } from "../domain/errors.ts";
import type { Host } from "../domain/project.ts";

/** Runs git in a repository of the user's, with no variable that could point it at another. */
export async function git(host: Host, repo: string, args: string[], input = ""): Promise<Buffer> {
  const { PATH, HOME, XDG_CONFIG_HOME } = host.env;
  const { stdout } = await execa("git", ["-C", repo, ...args], {
    env: { PATH, HOME, XDG_CONFIG_HOME, LC_ALL: "C", GIT_LITERAL_PATHSPECS: "1" },
    extendEnv: false,
    input,
    encoding: "buffer",
    stripFinalNewline: false,
    maxBuffer: 2 ** 30,
  });
  return Buffer.from(stdout.buffer, stdout.byteOffset, stdout.byteLength);
}

/** The first line of git's complaint. */
export function gitSaid(error: unknown): string {
  const stderr: unknown = error instanceof ExecaError && error.stderr;
  const said = stderr instanceof Uint8Array ? new TextDecoder().decode(stderr).trim() : "";
  return (said || messageOf(error)).split("\n")[0] ?? "";
}
