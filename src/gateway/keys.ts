import { execa } from "execa";
import { UserError } from "../domain/errors.ts";
import type { Host } from "../domain/project.ts";
import { redactor } from "../domain/redact.ts";
import { clip } from "../domain/words.ts";
import { checkKeyText, type Endpoint, type KeySource } from "./endpoint.ts";

/** A token does not always say when it expires, and the clouds' last 15 minutes or more. */
const KEPT_MS = 5 * 60_000;
const COMMAND_SECONDS = 60;

/** Gives each request its key. All requests share one run of a key's command. */
export class Keys {
  /** By variable. `key` is there once the command has ended well. */
  readonly #runs = new Map<string, { result: Promise<string>; startedAt: number; key?: string }>();

  constructor(private readonly env: Host["env"]) {}

  /** `refused` is a key that the provider has turned down. */
  async of({ key: source }: Endpoint, refused?: string): Promise<string | undefined> {
    if (!source?.isCommand) return source?.value;
    const last = this.#runs.get(source.variable);
    const wasRefused = refused !== undefined && last?.key === refused;
    if (last && !wasRefused && Date.now() - last.startedAt < KEPT_MS) return last.result;

    const result = keyFromCommand(source, this.env).catch((error) => {
      // A passing failure of the command need not stop a run whose key still works.
      if (last?.key && !wasRefused) return last.key;
      this.#runs.delete(source.variable);
      throw error;
    });
    const startedAt = Date.now();
    this.#runs.set(source.variable, { result, startedAt });
    const key = await result;
    this.#runs.set(source.variable, { result, startedAt, key });
    return key;
  }
}

/** Neither the command nor its output is ever shown, since either may hold a secret. */
export async function keyFromCommand({ variable, value }: KeySource, env: Host["env"]): Promise<string> {
  const shell = execa("/bin/sh", ["-c", value], {
    env,
    extendEnv: false,
    stdin: "ignore",
    timeout: COMMAND_SECONDS * 1000,
    reject: false,
  });
  // After a timeout, what the shell started could hold these open for ever.
  shell.once("exit", (_code, signal) => signal && shell.stdout.destroy() && shell.stderr.destroy());
  const { stdout, stderr, failed, timedOut, exitCode } = await shell;
  if (failed) {
    const how = timedOut ? `did not end within ${COMMAND_SECONDS} seconds` : `failed with exit code ${exitCode}`;
    // The shell repeats a command that it cannot find, and that may be a key in the wrong variable.
    const said = clip(redactor([stdout.trim(), value])(stderr).trim().split("\n").at(-1) ?? "", 300);
    const hint = "Run it in a shell. It must print the key alone, and ask nothing.";
    throw new UserError({
      code: "missing-key",
      message: `The command in ${variable} ${how}${said ? `: ${said}` : "."}`,
      hint,
    });
  }
  checkKeyText(stdout.trim(), `The command in ${variable} printed`);
  return stdout.trim();
}
