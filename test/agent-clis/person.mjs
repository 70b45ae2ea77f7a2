// Plays a person at a CLI's terminal interface, inside the sandbox. The logs are left in /workspace/<cli>.
import { execSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const [cli, typed] = [process.argv[2], JSON.parse(process.argv[3])];
const { EVOLVE_MODEL: model, OPENAI_BASE_URL, ANTHROPIC_API_KEY } = process.env;
const [folder, cwd] = [`/workspace/${cli}`, "/workspace/repo"];
const CLIS = {
  claude: {
    start: `claude --model ${model} --dangerously-skip-permissions`,
    fork: "--continue --fork-session",
    headless: "--print",
    settings: {
      "settings.json": JSON.stringify({ skipDangerousModePermissionPrompt: true }),
      ".claude.json": JSON.stringify({
        hasCompletedOnboarding: true,
        customApiKeyResponses: { approved: [ANTHROPIC_API_KEY.slice(-20)] },
        projects: { [cwd]: { hasTrustDialogAccepted: true } },
      }),
    },
  },
  codex: {
    start: "codex",
    fork: "fork --last",
    headless: "exec",
    settings: {
      "config.toml": `model = "${model}"
model_provider = "mock"
approval_policy = "never"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false
analytics.enabled = false
features = { plugins = false, apps = false }
projects."${cwd}".trust_level = "trusted"
model_providers.mock = { name = "mock", base_url = "${OPENAI_BASE_URL}", env_key = "OPENAI_API_KEY" }
`,
    },
  },
};
const { start, fork, headless, settings } = CLIS[cli];
const env = {
  ...process.env,
  TERM: "xterm-256color",
  CLAUDE_CONFIG_DIR: folder,
  CODEX_HOME: folder,
  IS_SANDBOX: "1",
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
};
const logs = join(folder, cli === "claude" ? "projects" : "sessions");
mkdirSync(logs, { recursive: true });
for (const [name, text] of Object.entries(settings)) writeFileSync(join(folder, name), text);
execSync("git init -q", { cwd });

const logged = () =>
  readdirSync(logs, { recursive: true })
    .filter((path) => path.endsWith(".jsonl"))
    .map((path) => readFileSync(join(logs, path), "utf8"))
    .join("");

/** Starts with the first turn as its argument. After each turn, it waits until the log has the turn's `until`. */
async function converse(flags, [first, ...others]) {
  const command = `stty cols 120 rows 40; exec ${start} ${flags} '${first.say}'`;
  const terminal = spawn("script", ["-qfc", command, "/dev/null"], { cwd, env });
  let screen = "";
  terminal.stdout.on("data", (bytes) => {
    screen += bytes;
    if (bytes.includes("\x1b[6n")) terminal.stdin.write("\x1b[1;1R");
  });
  for (const turn of [first, ...others]) {
    for (const keys of turn === first ? [] : [turn.say, "\r"]) await sleep(700, terminal.stdin.write(keys));
    for (let waited = 0; !logged().includes(turn.until); waited++) {
      if (waited > 150) throw new Error(`No "${turn.until}" in the log. The screen:\n${screen.slice(-5000)}`);
      await sleep(100);
    }
    await sleep(700);
  }
  terminal.kill();
  await once(terminal, "exit");
}

await converse("", typed.first);
await converse(fork, typed.forked);
await converse("", typed.second);
execSync(`${start} ${headless} '${typed.headless}' </dev/null`, { cwd, env });
