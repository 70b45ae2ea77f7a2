import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Command } from "commander";
import { globSync } from "tinyglobby";
import { expect, test } from "vitest";

const ROOT = join(import.meta.dirname, "..");
const PAGES = globSync(["*.md", "docs/*.md"], { cwd: ROOT });
const GLOBAL_FLAGS = ["--config", "--json", "--verbose", "--container", "--help", "--version"];

const read = (page) => readFileSync(join(ROOT, page), "utf8");
const prose = (page) => read(page).replace(/^ *```[\s\S]*?^ *```/gm, "");
const anchorsOf = (page) =>
  [...prose(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test("every link in the manual leads to a file and a heading", () => {
  const broken = PAGES.flatMap((page) =>
    [...prose(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? join(page, "..", path) : page;
      const found = existsSync(join(ROOT, target)) && (!anchor || anchorsOf(target).includes(anchor));
      return found ? [] : [`${page}: ${link}`];
    }),
  );
  expect(broken).toEqual([]);
});

test("every command line in the manual has a command and flags that exist", async () => {
  const program = new Command("evolve");
  for (const file of globSync("src/**/flags.ts", { cwd: ROOT, absolute: true })) {
    for (const [name, add] of Object.entries(await import(file))) if (name.endsWith("Commands")) add(program);
  }
  const lines = PAGES.flatMap((page) => {
    const shell = [...read(page).matchAll(/^```sh\n([\s\S]*?)^```/gm)].map(([, block]) => block).join("");
    const inline = [...prose(page).matchAll(/`(evolve [^`]*)`/g)].map(([, span]) => span);
    return [...(shell.match(/(?<=^|&& )evolve [^#&|\n]*/gm) ?? []), ...inline];
  });
  const below = (command, word) => command?.commands.find((each) => each.name() === word);
  const wrong = lines.filter((line) => {
    const [, first, second] = line.split(/\s+/);
    const named = below(program, /^[a-z]/.test(first) ? first : "run");
    const command = named?.commands.length && /^[a-z]/.test(second ?? "") ? below(named, second) : named;
    const flags = [...GLOBAL_FLAGS, ...(command?.options ?? []).map(({ long }) => long)];
    return (
      !command ||
      line
        .replace(/'[^']*'/g, "")
        .match(/(?<= )--[a-z-]+/g)
        ?.some((flag) => !flags.includes(flag))
    );
  });
  expect(lines.length).toBeGreaterThan(50);
  expect(wrong).toEqual([]);
});
