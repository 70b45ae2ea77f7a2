import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { glob } from "tinyglobby";
import { type AgentSpec, programsOf } from "../domain/agent.ts";
import { splitFrontMatter } from "../domain/front-matter.ts";
import { adapterOf } from "./adapters.ts";

export interface NamedModel {
  model: string;
  file: string;
}

/** A key such as `model`, `review_model` or `fallbackModel`, in JSON, TOML or YAML. */
const MODEL_KEY = /model["']?[ \t]*[:=][ \t]*["']?(\w[\w./:@-]*)/gi;

/** The models that the settings and subagents in a workspace name. Call it before an agent has had the workspace. */
export async function namedModelsIn(workspace: string, agent: AgentSpec): Promise<NamedModel[]> {
  const globs = programsOf(agent).flatMap(({ kind }) => adapterOf(kind).namesModels ?? []);
  if (globs.length === 0) return [];
  const files = await glob(globs, { cwd: workspace, dot: true, followSymbolicLinks: false });
  const named = files.sort().map(async (file) => {
    const text = await readFile(join(workspace, file), "utf8");
    const settings = file.endsWith(".md") ? (splitFrontMatter(text).header ?? "") : text;
    return [...settings.matchAll(MODEL_KEY)].flatMap(([, model = ""]) => (model === "inherit" ? [] : { model, file }));
  });
  return (await Promise.all(named)).flat();
}
