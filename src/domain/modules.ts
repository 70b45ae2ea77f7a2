import type { Digest } from "./digest.ts";
import { UserError } from "./errors.ts";
import { suggestion } from "./parse.ts";

/** One thing that a module adds, with the module's file and the digest of its text. */
export type ModuleEntry = { section: string; name: string; value: unknown; file: string; digest: Digest };

/** Like all loaded code, these belong to the process. `loadModules` sets them. */
export const loaded: { entries: ModuleEntry[] } = { entries: [] };

/** Finds the things of one sort by name: the built-in ones, and those of the loaded modules. */
export function registry<Value>(
  section: "agents" | "checks" | "importers" | "providers",
  builtIn: Record<string, Value>,
) {
  const added = () => loaded.entries.filter((entry) => entry.section === section);
  function all(): Map<string, Value> {
    const found = new Map(Object.entries(builtIn));
    for (const { name, value, file } of added()) {
      const message = `${file}: ${section}.${name} has the name of a built-in one.`;
      if (found.has(name)) throw new UserError({ code: "bad-module", message, hint: "Rename it." });
      found.set(name, value as Value);
    }
    return found;
  }
  function whyUnknown(name: string): string {
    const names = [...all().keys()];
    const known = names.length > 0 ? ` There are: ${names.join(", ")}.` : "";
    return `"${name}" is not among the ${section}${suggestion(name, names)}, and no loaded module adds it.${known}`;
  }
  function get(name: string): Value {
    const value = all().get(name);
    if (value) return value;
    const hint = "Name its file under `modules` in evolve.yaml, and start each worker with --module.";
    throw new UserError({ code: "no-module", message: whyUnknown(name), hint });
  }
  /** A built-in one has none. */
  const digestOf = (name: string) => added().find((entry) => entry.name === name)?.digest;
  return { all, get, whyUnknown, digestOf };
}
