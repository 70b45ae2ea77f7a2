import { glob } from "tinyglobby";

/** Where agents that have no adapter keep a project's instructions. */
const PLACES = {
  Cursor: [".cursorrules", ".cursor/{rules,commands,skills}/**/*.{md,mdc}"],
  Copilot: [".github/copilot-instructions.md", ".github/{instructions,prompts,agents,chatmodes}/**/*.md"],
  Windsurf: [".windsurfrules", ".windsurf/{rules,workflows}/**/*.md"],
  Cline: [".clinerules", ".clinerules/**"],
  "Roo Code": [".roorules*", ".roo/rules*/**"],
  "Kilo Code": [".kilocode/rules*/**"],
  Continue: [".continuerules", ".continue/rules/**"],
  Junie: [".junie/guidelines.md"],
  Kiro: [".kiro/steering/**/*.md"],
  "Amazon Q": [".amazonq/rules/**/*.md"],
  Augment: [".augment-guidelines", ".augment/rules/**"],
  Trae: [".trae/rules/**"],
  Goose: [".goosehints"],
  Warp: ["WARP.md"],
  Zed: [".rules"],
};

export interface OtherAgent {
  name: string;
  files: string[];
}

/** The instruction files that no trial can test, by agent. */
export async function findOtherAgents(repo: string, isTarget: (path: string) => boolean): Promise<OtherAgent[]> {
  const agents = await Promise.all(
    Object.entries(PLACES).map(async ([name, patterns]) => {
      const files = await glob(patterns, { cwd: repo, dot: true, expandDirectories: false });
      return { name, files: files.filter((path) => !isTarget(path)).sort() };
    }),
  );
  return agents.filter(({ files }) => files.length > 0);
}
