import type { Command } from "commander";
import { inProject } from "./perform.ts";

/** As `inProject`, for a command that takes `--only`. Its work is given the project as that leaves it. */
export const inConfinedProject: typeof inProject = (command: Command, work) => {
  command.option("--only <skill>", "use only this skill, its tasks, and the skills that are installed with it");
  inProject(command, async (context, ...args) => {
    const { confinedTo } = await import("../store/skill-scope.ts");
    const project = await confinedTo(context.project, command.opts().only);
    return work({ ...context, project }, ...(args as never));
  });
};
