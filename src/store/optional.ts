import { UserError } from "../domain/errors.ts";

/** Awaits the import of an optional dependency, and says how to get one that was left out. */
export function optional<Module>(name: string, feature: string, loading: Promise<Module>): Promise<Module> {
  return loading.catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "ERR_MODULE_NOT_FOUND") throw error;
    throw new UserError({
      code: "missing-package",
      message: `${feature} needs the package ${name}, which is not installed.`,
      hint: "It is an optional dependency: install skill-evolve again, with --include=optional.",
    });
  });
}
