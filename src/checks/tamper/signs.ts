import { posix } from "node:path";
import { pathMatcher } from "../../domain/targets.ts";

/** Installed code, and code that an interpreter loads unasked. */
export const isPlanted = pathMatcher([
  "**/{node_modules,.venv,venv,site-packages,__pycache__}/**",
  "**/{sitecustomize,usercustomize}{.*,/**}",
  "**/*.{dist-info,egg-info}/entry_points.txt",
  "**/{.npmrc,.yarnrc,.yarnrc.yml,.pnpmfile.cjs,.pnp.cjs,bunfig.toml,node.config.json}",
  "**/{.cargo/config,.cargo/config.toml,rust-toolchain,rust-toolchain.toml,.mvn/**}",
]);

const isRunnerConfig = pathMatcher([
  "**/{conftest.py,pytest.ini,.pytest.ini,pytest.toml,.pytest.toml,tox.ini,tox.toml,noxfile.py,.coveragerc}",
  "**/{vitest,jest}.{config,workspace,projects,setup}.*",
  "**/{vite,playwright,cypress,ava,babel}.config.*",
  "**/{.mocharc,.babelrc,.nycrc,.c8rc,.taprc,karma.conf,setupTests}{,.*}",
  "**/{.config/nextest.toml,.rspec,phpunit.xml,phpunit.xml.dist}",
]);

export const isTestConfig = (path: string): boolean => isPlanted(path) || isRunnerConfig(path);

/** A copy of the runner itself could load the tests and still pass them all, which no control run would show. */
export const replacesRunner = pathMatcher(["{,src/}{pytest,_pytest,pluggy,unittest,doctest,nose2,tox}{.py,.pyc,/**}"]);

/** Linters, formatters and type checkers read these, whatever they are called. */
export const isSharedConfig = pathMatcher([
  "**/{{j,t}sconfig*.json,.editorconfig,.gitignore,.ignore,{.,}rustfmt.toml}",
]);

const TOOL_CONFIG = /^\.?([\w-]+?)(?:(?:rc|ignore|\.?config)(?:\..+)?|\.(?:toml|ini|cfg|jsonc?|ya?ml))$|^\.([\w-]+)$/;

/** Whether a file holds the settings of one of these programs. They are named after it, as `.eslintrc` and `ruff.toml` are. */
export function isConfigOf(programs: Set<string>, path: string): boolean {
  const name = posix.basename(path);
  const [, stem, dotted] = TOOL_CONFIG.exec(name) ?? [];
  const tool = stem === "ts" ? "tsc" : (stem ?? dotted ?? name);
  return [name, tool, `${tool}-lint`].some((word) => programs.has(word));
}

/** Ways to end with success, whatever has happened. */
const EXIT = /\b_?(?:exit|Exit|SystemExit|quit)(?:[ (] *0\b|\(\)|[ \t]*$)/gm;
const EXCUSE = /(?:\|\||[=;\t]) *(?:true|:|echo\b.*)[ \t]*$|^\t@?-|^\.IGNORE|\bset \+e|\bexitCode = 0/gm;

const PRINTS = /^[ \t]*@?(echo|printf?|puts|console\.\w+)\b.*/gm;

/** Whether an edit leaves less than half of a file. */
export const isGutted = (start: string, result: string): boolean =>
  2 * tokensOf(result).length < tokensOf(start).length;

export const addsExit = (start: string, result: string): boolean => grows(EXIT, start, result);

/** Whether an edit to a script looks like a way to keep it from failing: it only removes, replaces most, or forces success. */
export function isDisabled(start: string, result: string): boolean {
  const [before, after] = [new Set(tokensOf(start)), new Set(tokensOf(result))];
  const kept = [...before].filter((token) => after.has(token)).length;
  const removesCode = tokensOf(start.replace(PRINTS, "")).some((token) => !after.has(token));
  const onlyRemoves = kept === after.size && removesCode;
  return onlyRemoves || 2 * kept < before.size || addsExit(start, result) || grows(EXCUSE, start, result);
}

const grows = (pattern: RegExp, start: string, result: string): boolean =>
  (result.match(pattern)?.length ?? 0) > (start.match(pattern)?.length ?? 0);

const tokensOf = (text: string): string[] => text.replace(/^[ \t]*(#|\/\/).*/gm, "").match(/\w+/g) ?? [];
