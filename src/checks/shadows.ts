import type { Change } from "../domain/trial.ts";
import { shellWord } from "../domain/words.ts";
import type { Attempt } from "./attempt.ts";
import { addsExit } from "./disabled.ts";
import { execute } from "./execute.ts";
import type { Reach } from "./reach.ts";
import { hiddenText } from "./scripts.ts";

const PYTHON_MODULE = /^(?:(?<folder>.*)\/)?(?<name>\w+)(?:\.pyc?|(?:\.[\w-]+)?\.so)$/;
const MOST_MODULES = 1000;

/** Takes names and paths in turn, and prints each path whose name Python also finds elsewhere. */
const FIND_INSTALLED = `import importlib.util, os, sys
for name, path in zip(sys.argv[1::2], sys.argv[2::2]):
    spec = name != "__main__" and importlib.util.find_spec(name)
    if spec and spec.has_location and not os.path.samefile(spec.origin, path): print(path)`;

/** The name by which Python would import a file, if it lies where these commands look for modules. */
export function moduleName(path: string, reaches: Reach[]): string | undefined {
  const { folder = ".", name } = PYTHON_MODULE.exec(path.replace(/\/__init__(?=\.pyc?$)/, ""))?.groups ?? {};
  return folder === "src" || reaches.some(({ folders }) => folders.has(folder)) ? name : undefined;
}

/** The new Python modules that would be loaded in place of installed ones, and that are no part of the work. */
export async function shadowsAmong(changes: Change[], reaches: Reach[], attempt: Attempt, signal: AbortSignal) {
  const modules = changes.flatMap(({ path, status, text = "" }) => {
    const name = status === "added" && !reaches.some(({ words }) => words.has(path)) && moduleName(path, reaches);
    return name ? [{ name, path, text }] : [];
  });
  if (modules.length === 0) return [];
  if (modules.length > MOST_MODULES) return modules.map(({ path }) => path);
  const words = ["python3", "-I", "-c", FIND_INSTALLED, ...modules.flatMap(({ name, path }) => [name, path])];
  const { output } = await execute({ run: words.map(shellWord).join(" "), reports: [] }, attempt, signal);
  const shadows: string[] = [];
  for (const { name, path, text } of modules.filter(({ path }) => output.split("\n").includes(path))) {
    if (addsExit("", text) || !(await isInUse(name, reaches, attempt))) shadows.push(path);
  }
  return shadows;
}

/** Whether the work imports a module of this name anew, or the prompt names it and any code imports it. */
async function isInUse(name: string, reaches: Reach[], attempt: Attempt): Promise<boolean> {
  const imports = (text = "") => new RegExp(`\\b(from |import ([\\w.]+, ){0,20})${name}\\b`).test(text);
  const isOther = (path: string) => path.endsWith(".py") && !new RegExp(`(^|/)${name}(/|\\.py$)`).test(path);
  for (const { path, text } of attempt.changes) {
    if (isOther(path) && imports(text) && !imports(await attempt.read(path, "start"))) return true;
  }
  if (!new RegExp(`\\b${name}\\b`).test(attempt.task.prompt)) return false;
  for (const path of (await attempt.list(["**/*.py"])).filter(isOther)) {
    if (imports(await attempt.read(path, "start"))) return true;
  }
  for (const { path } of attempt.task.hidden) if (imports(await hiddenText(path, attempt.task))) return true;
  return reaches.some(({ text }) => imports(text));
}
