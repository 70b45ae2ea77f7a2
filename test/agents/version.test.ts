import { chmodSync, mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { usableAgentSchema } from "../../src/agents/adapters.ts";
import { agentVersion, callsModel, installedAgents, modelsOf } from "../../src/agents/version.ts";
import { withAgentPaths } from "../../src/domain/agent.ts";
import { agentIdentity } from "../../src/domain/arm.ts";
import { parseInput } from "../../src/domain/parse.ts";
import { openSandbox } from "../../src/sandbox/open.ts";
import { scratch, testHost, writeFiles } from "../support/scratch.ts";

const codex = { kind: "codex", model: "gpt-5.5" };
const claude = { kind: "claude-code", model: "claude-sonnet-4-6" };

/** A home in which `bin/<name>` is a link to `program`. Only that folder is searched for agents. */
async function machine(name, program, files) {
  const home = scratch({ ...files, "secret.txt": "mine", "bin/.keep": "" });
  chmodSync(join(home, program), 0o755);
  if (program !== `bin/${name}`) symlinkSync(join(home, program), join(home, "bin", name));
  const sandbox = await openSandbox(testHost(), { kind: "bubblewrap" });
  return { home, sandbox, host: testHost({ PATH: join(home, "bin") }) };
}

const PACKAGE = "node_modules/@openai/codex";
const codexAt = (root) => ({
  [`${root}/package.json`]: JSON.stringify({ optionalDependencies: { engine: "1", "other-platform": "1" } }),
  [`${root}/cli.js`]: `#!/usr/bin/env node
    const seen = require("fs").readdirSync(__dirname + "/../..");
    console.log("codex-cli " + (seen.includes("private") ? "leaked" : require("engine")));`,
});
const engineAt = (root) => ({ [`${root}/package.json`]: "{}", [`${root}/index.js`]: 'module.exports = "1.2.3";' });

test.each([
  ["a global npm install", `lib/${PACKAGE}`, `lib/${PACKAGE}/node_modules/engine`],
  ["a local npm install", PACKAGE, "node_modules/engine"],
])("%s runs with its dependencies, and without its neighbours", async (_, root, engine) => {
  const files = { ...codexAt(root), ...engineAt(engine), [`${root}/../../private/a.js`]: "" };
  expect(await agentVersion(codex, await machine("codex", `${root}/cli.js`, files))).toBe("codex 1.2.3");
});

test("a pnpm install is followed through its shim and its links", async () => {
  const root = `store/codex/${PACKAGE}`;
  const shim = `#!/bin/sh\nexec "$basedir/node" "$basedir/../${root}/cli.js" "$@"\n`;
  const files = { ...codexAt(root), ...engineAt("store/engine/node_modules/engine"), "bin/codex": shim };
  const place = await machine("codex", "bin/codex", files);
  const link = join(place.home, "store/codex/node_modules/engine");
  mkdirSync(dirname(link), { recursive: true });
  symlinkSync(join(place.home, "store/engine/node_modules/engine"), link);
  expect(await agentVersion(codex, place)).toBe("codex 1.2.3");
});

test("a native install is asked once, and again when it changes", async () => {
  const program = ".local/share/claude/current";
  const place = await machine("claude", program, { [program]: "#!/bin/sh\necho '2.0.1 (Claude Code)'" });
  expect(await installedAgents(place.host)).toEqual(["claude-code"]);
  expect(await agentVersion(claude, place)).toBe("claude-code 2.0.1");
  expect(await agentVersion(claude, { host: place.host })).toBe("claude-code 2.0.1");
  writeFiles(place.home, { [program]: "#!/bin/sh\necho '2.0.22 (Claude Code)'" });
  expect(await agentVersion(claude, place)).toBe("claude-code 2.0.22");
});

test("a missing CLI, a missing helper and a wrapper that reaches outside itself each get their fix", async () => {
  const place = await machine("opencode", "bin/opencode", {
    "bin/opencode": "",
    "bin/codex": "#!/bin/sh\nexec ~/real",
  });
  chmodSync(join(place.home, "bin/codex"), 0o755);
  const hint = (text) => ({ hint: expect.stringContaining(text) });
  await expect(agentVersion(claude, place)).rejects.toMatchObject(hint("npm install -g @anthropic-ai/claude-code"));
  await expect(agentVersion({ kind: "opencode", model: "m" }, place)).rejects.toMatchObject(hint("ripgrep"));
  await expect(agentVersion(codex, place)).rejects.toMatchObject(hint("wrapper"));
});

test("steps, plugins and servers count by their content, wherever they lie", async () => {
  const place = await machine("claude", "bin/claude", { "bin/claude": "#!/bin/sh\necho 2.0.1" });
  const writer = { ...claude, plugins: ["kit"], mcp: { tides: { from: "tides", command: ["run"] } } };
  const steps = [{ prompt: "" }, { prompt: "", agent: writer }];
  const at = (files) =>
    withAgentPaths({ kind: "builtin", model: "m", steps }, scratch({ "kit/a/b.md": "1", "tides/run": "1", ...files }));

  const version = await agentVersion(at({}), place);
  expect(version).toMatch(/^builtin \d+ \+ claude-code 2\.0\.1 \+ kit \w{16} \+ tides \w{16}$/);
  expect(await agentVersion(at({ "kit/.git/HEAD": "other" }), place)).toBe(version);
  expect(await agentVersion(at({ "kit/a/b.md": "2" }), place)).not.toBe(version);
  expect(await agentVersion(at({ "tides/run": "2" }), place)).not.toBe(version);
  expect(agentIdentity(at({}))).toEqual(agentIdentity(at({})));
  await expect(agentVersion(withAgentPaths(writer, scratch()), place)).rejects.toThrow("is not a folder");
});

test("an agent's models are those of its steps, with the provider that each kind implies", () => {
  const command = { kind: "command", model: "mine", command: ["true"] };
  const steps = [{ prompt: "" }, { prompt: "", agent: { kind: "claude-code", model: "glm-5" } }, { prompt: "" }];
  expect(modelsOf({ ...command, steps })).toEqual([{ model: "mine" }, { model: "glm-5", provider: "anthropic" }]);
  expect([callsModel(command), callsModel({ ...command, steps })]).toEqual([false, true]);
});

test("an engine is part of the arm, but for how this machine reaches its model", () => {
  const engine = { ...codex, baseUrl: "https://llm.example.com/v1" };
  const steps = (each) => ({ ...claude, steps: [{ prompt: "", agent: { ...claude, engines: [each] } }] });
  expect(modelsOf(steps(engine)).at(-1)).toMatchObject({ model: codex.model, baseUrl: engine.baseUrl });
  expect(agentIdentity(steps(engine))).toEqual(steps(codex));
});

test.each([
  [{ ...codex, temperature: 0 }, 'temperature: the codex agent cannot honour "temperature"'],
  [{ ...claude, steps: [{ prompt: "", agent: { ...codex, plugins: ["a"] } }] }, "steps[0].agent.plugins: the codex"],
  [{ ...claude, effort: "heroic" }, "effort: expected one of low"],
  [{ ...claude, model: "claude-haiku-4-5", effort: "low" }, "effort: Claude Code sends no effort for claude-haiku-4-5"],
  [{ ...claude, provider: "openai" }, "provider: the claude-code agent speaks only to anthropic"],
  [{ kind: "builtin", model: "gemini-3.5-flash" }, "provider: the builtin agent speaks"],
  [{ ...claude, block: ["/bin/rm"] }, "block[0]: expected a program's name"],
  [{ kind: "codx", model: "mine" }, 'kind: "codx" is not among the agents (did you mean "codex"?)'],
  [{ ...codex, provider: "simulated" }, "provider: the codex agent speaks only to openai"],
  [{ kind: "builtin", model: "mine", provider: "acme" }, 'provider: "acme" is not among the providers'],
  [{ ...claude, allowModels: [{ model: "mine", provider: "acme" }] }, 'allowModels[0].provider: "acme" is not'],
  [{ ...claude, engines: [{ kind: "builtin", model: "mine" }] }, "engines[0].kind: expected an agent CLI"],
  [{ ...claude, engines: [codex, codex] }, "engines[1].kind: codex is listed twice"],
  [{ ...codex, engines: [{ ...claude, effort: "heroic" }] }, "engines[0].effort: expected one of low"],
  [{ kind: "command", model: "mine" }, "command: is missing"],
  [{ kind: "command", model: "mine", command: "./agent.sh" }, "command: expected a list"],
])("%j is refused", (agent, message) => {
  expect(() => parseInput(usableAgentSchema, agent, "evolve.yaml")).toThrow(message);
});
