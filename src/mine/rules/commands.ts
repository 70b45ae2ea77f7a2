import { z } from "zod";
import { pathMatcher } from "../../domain/targets.ts";
import { pyprojectIn } from "../environments/pyproject.ts";
import type { Tree } from "../history.ts";
import { nodeRules } from "./node.ts";
import type { ProposedRule } from "./proposed.ts";

/** Where a repository says which tools it runs. */
const isAutomation = pathMatcher([
  "{.pre-commit-config.yaml,lefthook.yml,tox.ini,noxfile.py,Makefile,justfile,.gitlab-ci.yml,AGENTS.md,CLAUDE.md}",
  ".github/workflows/*",
]);
const scopeSchema = z.object({ include: z.array(z.string()).optional(), files: z.array(z.string()).optional() });

/** The repository's lint, format and type commands. In a second language, a rule's name also holds that language. */
export async function commandRules(tree: Tree): Promise<ProposedRule[]> {
  const automation = (await Promise.all(tree.paths.filter((path) => isAutomation(path)).map(tree.read))).join("\n");
  const found = {
    python: await pythonRules(tree, automation),
    node: await nodeRules(tree),
    go: tree.paths.includes("go.mod") ? GO_RULES : [],
    rust: tree.paths.includes("Cargo.toml") ? rustRules(automation) : [],
  };
  const rules = new Map<string, ProposedRule>();
  for (const [language, proposed] of Object.entries(found)) {
    for (const rule of proposed.filter(({ name }, at) => proposed.findIndex((each) => each.name === name) === at)) {
      const name = rules.has(rule.name) ? `${rule.name}-${language}` : rule.name;
      rules.set(name, { ...rule, name });
    }
  }
  if (!rules.has("lint") && /^lint\s*:/m.test(await tree.read("Makefile")))
    rules.set("lint", { name: "lint", run: "make lint" });
  return [...rules.values()];
}

async function pythonRules(tree: Tree, automation: string): Promise<ProposedRule[]> {
  const { tool } = await pyprojectIn(tree, ".");
  const isSetUp = (name: string, ...files: string[]): boolean =>
    name in tool || files.some((file) => tree.paths.includes(file));
  const rule = (name: string, command: string, settings?: unknown): ProposedRule => {
    const { include, files } = scopeSchema.safeParse(settings).data ?? {};
    const when = (include ?? files ?? ["."]).map((place) =>
      /\.pyi?$/.test(place) ? place : `${place}/**/*.{py,pyi}`.replace(/^\.\//, ""),
    );
    return { name, when, run: `${command} {files}` };
  };
  const hasRuff = isSetUp("ruff", "ruff.toml", ".ruff.toml");
  return [
    (hasRuff || /\bruff[ -]check\b/.test(automation)) && rule("lint", "ruff check --no-fix --force-exclude"),
    (isSetUp("flake8", ".flake8") || /\bflake8\b/.test(automation)) && rule("lint", "flake8"),
    /\bruff[ -]format\b/.test(automation) && rule("format", "ruff format --check --force-exclude"),
    (isSetUp("black") || /\bblack\b/.test(automation)) && rule("format", "black --check"),
    isSetUp("mypy", "mypy.ini", ".mypy.ini") && rule("types", "mypy", tool.mypy),
    isSetUp("pyright", "pyrightconfig.json") && rule("types", "pyright", tool.pyright),
  ].filter((each) => each !== false);
}

const GO_RULES: ProposedRule[] = [
  { name: "format", when: "**/*.go", run: "! gofmt -l {files} 2>&1 | grep ." },
  { name: "lint", when: "**/*.go", per: "go.mod", run: "go vet ./..." },
];

const rustRules = (automation: string): ProposedRule[] => [
  { name: "format", when: "**/*.rs", run: "cargo fmt --check" },
  ...(/\bclippy\b/.test(automation)
    ? [{ name: "lint", when: "**/*.rs", run: "cargo clippy --offline -- -D warnings" }]
    : []),
];
