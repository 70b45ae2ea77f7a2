import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { cliIn } from "../support/cli.ts";
import { commit, scratch } from "../support/scratch.ts";

const CONFIG = 'targets: [AGENTS.md]\nagent: { kind: command, model: none-1, command: ["true"] }\n';

const PASSED_ON =
  /^(SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|REQUESTS_CA_BUNDLE|PIP_CERT|PIP_INDEX_URL|npm_config_registry|RUSTUP_HOME)$/;
/** Setup installs from the registries, and rustup finds its toolchain through the real home. */
export const REGISTRIES = {
  RUSTUP_HOME: join(process.env.HOME, ".rustup"),
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => PASSED_ON.test(name))),
};

/** A repository of one commit, with its home in .evolve/. */
export function repository(files, { settings = "", env = {} } = {}) {
  const repo = scratch({ ".evolve/evolve.yaml": CONFIG + settings, ".gitignore": ".evolve\n" });
  commit(repo, files, "Start");
  const evolve = cliIn(repo, env);
  const folderOf = (id) => join(repo, ".evolve/corpora/main", id);
  return {
    repo,
    evolve,
    folderOf,
    commit: (changes, message) => commit(repo, changes, message),
    taskOf: (id) => parse(readFileSync(join(folderOf(id), "task.yaml"), "utf8")),
    async mine(...args) {
      const { stdout, stderr, exitCode } = await evolve("corpus", "mine", "--json", ...args);
      if (exitCode !== 0) throw new Error(stderr);
      return JSON.parse(stdout);
    },
  };
}
