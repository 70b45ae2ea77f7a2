import { existsSync } from "node:fs";
import { appendFile, mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { canCall } from "../../agents/adapters.ts";
import { agentPaths, placeOf } from "../../agents/layout.ts";
import { installedAgents } from "../../agents/version.ts";
import type { AgentSpec } from "../../domain/agent.ts";
import { ifMissing } from "../../domain/errors.ts";
import { isInside } from "../../domain/paths.ts";
import type { Host } from "../../domain/project.ts";
import { pathMatcher, skillOf } from "../../domain/targets.ts";
import { shellWord, some } from "../../domain/words.ts";
import { keyVariableOf } from "../../gateway/providers.ts";
import { detectTestRunner } from "../../mine/runners.ts";
import { CONFIG_NAME } from "../../store/layout.ts";
import { findConfig } from "../../store/project.ts";
import { configText, IGNORED, LINTER_FILES, schemaFiles } from "./files.ts";
import { type FoundTargets, findOtherAgents, findTargets, firstTargets } from "./targets.ts";

/** Sets evolve up in the repository around `cwd`. It asks nothing and overwrites nothing. */
export async function init(cwd: string, host: Host, options: { agent?: AgentSpec["kind"] } = {}) {
  const root = gitRootOf(cwd);
  const nearest = findConfig(cwd);
  if (nearest && (!root || isInside(root, nearest))) return { configFile: nearest, written: [], next: "evolve doctor" };

  const repo = root ?? cwd;
  const [targets, installed, testCommand] = await Promise.all([
    findTargets(repo, host),
    installedAgents(host),
    findTestCommand(repo),
  ]);
  const agent = chooseAgent(options.agent ? [options.agent] : installed, filesOf(targets), host.env);
  const globs = targets.globs.length > 0 ? targets.globs : firstTargets(agent.kind);
  const otherAgents = await findOtherAgents(repo, pathMatcher(globs));
  const home = join(repo, ".evolve");
  await mkdir(home, { recursive: true });
  // The config comes last, so that an init that is cut short can be run again.
  const written = await addIgnoreRules(join(home, ".gitignore"));
  const files = { ...LINTER_FILES, ...schemaFiles(), [CONFIG_NAME]: await configText(globs, agent, testCommand) };
  for (const [name, text] of Object.entries(files)) {
    if (existsSync(join(home, name))) continue;
    await writeFile(join(home, name), text, { flag: "wx" });
    written.push(join(home, name));
  }

  const key = keyVariableOf(agent);
  return {
    configFile: join(home, CONFIG_NAME),
    written,
    found: { ...targets, globs, otherAgents, installed, agent, testCommand },
    /** The variable that should hold a key, and does not. */
    missingKey: key && !host.env[key]?.trim() ? key : undefined,
    next: root && testCommand ? "evolve corpus mine" : nextWithoutTests(targets.skills),
  };
}

/** A skill's tasks can be written for it. With several, one is named, as each costs a trial. */
function nextWithoutTests([first, ...more]: string[]): string {
  if (!first) return "evolve doctor";
  const name = more.length > 0 && skillOf(first);
  return `evolve corpus generate${name ? ` ${shellWord(name)}` : ""}`;
}
type InitResult = Awaited<ReturnType<typeof init>>;

const NEEDS =
  "evolve needs Linux (WSL2 will do), and a provider's API key or a local model. Subscription logins are not supported.";

export function describeInit({ configFile, written, found, missingKey, next }: InitResult, cwd: string): string {
  if (!found) return `${NEEDS}\n\n${relative(cwd, configFile)} already exists, and nothing was written.\nNext: ${next}`;
  const { skills, instructions, subagents, commands, leftOut, otherAgents, installed, agent, testCommand } = found;
  const listed = (items: string[]): string => some(items, 8) || "none found";
  const reads = pathMatcher(agentPaths(agent));
  const unread = [...subagents, ...commands].filter((path) => !reads(placeOf(path)));
  const notes = [
    ...leftOut.map(({ why }) => `Left out of \`targets\`: ${why}`),
    ...otherAgents.map(
      ({ name, files }) => `evolve cannot run ${name}, so it leaves these out of \`targets\`: ${listed(files)}.`,
    ),
    unread.length > 0 && `${agent.kind} does not load ${listed(unread)}. Set \`agent\` to the one that does.`,
    filesOf(found).length === 0 && "There is no skill or instruction file yet, so a run will propose one.",
    agent.kind === "builtin" && "The agent under test is evolve's small built-in one. Set `agent` to test another.",
    missingKey && `Before a run, set ${missingKey}, or give \`agent\` a local model's \`baseUrl\`.`,
    next === "evolve doctor" &&
      "There are no commits with tests to mine tasks from. Write tasks (docs/tasks.md), or run `evolve corpus import`.",
    next.includes("generate") &&
      "With no tests to mine tasks from, a model can write them for a skill. That takes one paid trial.",
  ];
  return [
    NEEDS,
    "",
    `Skills        ${listed(skills)}`,
    `Instructions  ${listed(instructions)}`,
    ...(subagents.length > 0 ? [`Subagents     ${listed(subagents)}`] : []),
    ...(commands.length > 0 ? [`Commands      ${listed(commands)}`] : []),
    `Agents        ${listed(installed)}; using ${agent.kind} with ${agent.model}`,
    `Tests         ${testCommand ?? "none found"}`,
    "",
    `Wrote ${written.map((file) => relative(cwd, file)).join(", ")}.`,
    ...notes.filter(Boolean),
    `Next: ${next}${next === "evolve doctor" ? "" : ", and then evolve doctor"}`,
  ].join("\n");
}

const filesOf = (found: FoundTargets): string[] =>
  [found.skills, found.instructions, found.subagents, found.commands].flat();

function gitRootOf(folder: string): string | undefined {
  if (existsSync(join(folder, ".git"))) return folder;
  return dirname(folder) === folder ? undefined : gitRootOf(dirname(folder));
}

async function addIgnoreRules(file: string): Promise<string[]> {
  const text = (await readFile(file, "utf8").catch(ifMissing)) ?? "";
  const lacking = IGNORED.filter((rule) => !text.split(/\r?\n/).includes(rule));
  if (lacking.length === 0) return [];
  await appendFile(file, `${text === "" || text.endsWith("\n") ? "" : "\n"}${lacking.join("\n")}\n`);
  return [file];
}

/** Each has a built-in price, so that the dollar cap can be kept. */
const MODELS = ["claude-sonnet-5-5", "gpt-6.1-sol", "gemini-3.1-pro-preview"];

/** Of the installed agents, the one that the repository's files are written for, and then one that has its key. */
function chooseAgent(kinds: AgentSpec["kind"][], files: string[], env: Host["env"]): AgentSpec {
  const hasKey = (model: string): number => Number(Boolean(env[keyVariableOf({ model }) ?? ""]?.trim()));
  const agents = kinds.flatMap((kind) => MODELS.flatMap((model) => (canCall(kind, model) ? { kind, model } : [])));
  const ranked = agents.map((agent) => {
    const reads = pathMatcher(agentPaths(agent));
    return { agent, files: files.filter((path) => reads(path)).length };
  });
  const [best] = ranked.sort((a, b) => b.files - a.files || hasKey(b.agent.model) - hasKey(a.agent.model));
  return best?.agent ?? chooseAgent(["builtin"], [], env);
}

/** By the runner's name, where the two differ. */
const COMMANDS: Record<string, string> = { "node:test": "node --test", "go test": "go test ./..." };

/** What the repository's people type to run its tests. */
async function findTestCommand(repo: string): Promise<string | undefined> {
  const read = (name: string): Promise<string> => readFile(join(repo, name), "utf8").catch(() => "");
  const [runner, manifest, makefile] = await Promise.all([
    detectTestRunner(repo),
    read("package.json"),
    read("Makefile"),
  ]);
  const command = runner && (COMMANDS[runner] ?? runner);
  // `npm init` writes a test script that only complains.
  const hasScript = /"test"\s*:\s*"/.test(manifest) && !manifest.includes("no test specified");
  if (hasScript) return command && command !== "npm test" ? `npm test (${command})` : "npm test";
  return command ?? (/^test\s*:/m.test(makefile) ? "make test" : undefined);
}
