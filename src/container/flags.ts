import { type Command, CommanderError } from "commander";
import { perform } from "../cli/perform.ts";
import { UserError } from "../domain/errors.ts";
import { shellWord } from "../domain/words.ts";

const FLAG = "--container";

/** With the flag, any command runs in a Linux container and not here. Off Linux, no command runs without it. */
export function containerOption(program: Command): void {
  program.option(FLAG, "run the command in a Linux container, with Docker or podman").hook("preAction", async () => {
    const { container, config } = program.opts();
    if (!container && process.platform === "linux") return;
    const args = process.argv.slice(2);
    await perform(program, async ({ cwd, say, signal }) => {
      if (!container || process.platform === "win32") throw needsLinux(args);
      const { runInContainer } = await import("./container.ts");
      const inside = args.toSpliced(args.indexOf(FLAG), 1);
      // The command has printed its own result.
      process.exit(await runInContainer(inside, { cwd, config, env: process.env, say, signal }));
    });
    // The error has been printed, and the command's own action must not follow.
    throw new CommanderError(0, "evolve.container", "");
  });
}

const needsLinux = (args: string[]): UserError =>
  new UserError({
    code: "needs-linux",
    message: "evolve needs Linux for its sandbox.",
    hint:
      process.platform === "win32"
        ? "Install and run evolve inside WSL2."
        : `Start Docker or podman, and run the command in a Linux container:\n  ${["evolve", FLAG, ...args].map(shellWord).join(" ")}`,
  });
