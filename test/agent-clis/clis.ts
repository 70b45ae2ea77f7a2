import { join, resolve } from "node:path";
import { runAgent } from "../agents/harness.ts";

const FOLDER = resolve(import.meta.dirname, "../..", process.env.EVOLVE_AGENT_CLIS ?? ".cache/agent-clis");
/** Holds the CLIs that scripts/install-agent-clis.sh installs, before any others. */
export const CLI_PATH = `${join(FOLDER, "node_modules/.bin")}:${process.env.PATH}`;

const tool = (name, input) => ({ tool: { name, input } });
const patch = (path, text) => `*** Begin Patch\n*** Add File: ${path}\n+${text.trim()}\n*** End Patch`;

const opencode = {
  version: "opencode 1.19.5",
  loadSkill: (name) => tool("skill", { name }),
  read: (filePath) => tool("read", { filePath }),
  write: (filePath, content) => tool("write", { filePath, content }),
};

/** Each CLI, and how a model asks for its own tools. */
export const CLIS = {
  "claude-code": {
    agent: { kind: "claude-code", model: "claude-sonnet-4-6" },
    version: "claude-code 2.1.358",
    loadSkill: (skill) => tool("Skill", { skill }),
    read: (file_path) => tool("Read", { file_path }),
    write: (file_path, content) => tool("Write", { file_path, content }),
  },
  codex: {
    agent: { kind: "codex", model: "gpt-6.2-sol" },
    version: "codex 0.177.4",
    loadSkill: (name) => ({ shell: `cat .agents/skills/${name}/SKILL.md` }),
    read: (path) => ({ shell: `cat ${path}` }),
    write: (path, text) => tool("exec", `text(await tools.apply_patch(${JSON.stringify(patch(path, text))}))`),
  },
  gemini: {
    agent: { kind: "gemini", model: "gemini-3.1-pro-preview" },
    version: "gemini 0.72.0",
    loadSkill: (name) => tool("activate_skill", { name }),
    read: (file_path) => tool("read_file", { file_path }),
    write: (file_path, content) => tool("write_file", { file_path, content }),
  },
  opencode: { ...opencode, agent: { kind: "opencode", model: "local-coder-1", provider: "openai" } },
};

export const runCli = (agent, options = {}) => runAgent(agent, { ...options, env: { PATH: CLI_PATH } });
