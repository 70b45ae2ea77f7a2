import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const LICENCE_FILE = /^(licen[cs]e|copying|notice)([-_.](?!.*\.([cm]?[jt]s|map)$).*)?$/i;

/** The installed package that holds a file, if one does. */
export const packageFolderOf = (file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0];

/** Those of the file's package, and of each folder on the way, since a package may hold a copy of another. */
export function licenceFilesOf(file) {
  const folder = dirname(file);
  const names = readdirSync(folder).filter((name) => LICENCE_FILE.test(name));
  const outer = folder === packageFolderOf(file) ? [] : licenceFilesOf(folder);
  return [...outer, ...names.map((name) => join(folder, name))];
}

/** The name, version and licence texts of each package that one of these files belongs to. */
export function noticesFor(files) {
  const licences = new Map();
  for (const file of files.filter(packageFolderOf)) {
    const folder = packageFolderOf(file);
    licences.set(folder, new Set([...(licences.get(folder) ?? []), ...licenceFilesOf(file)]));
  }
  const notices = [...licences].map(([folder, paths]) => {
    const { name, version, license, author } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    const texts = [...paths].map((path) => readFileSync(path, "utf8").trim());
    if (texts.length === 0 && !license) throw new Error(`${name} states no licence, so it may not be bundled.`);
    const by = author ? ` By: ${author.name ?? author}` : "";
    const body = texts.join("\n\n") || `The package names this licence, and holds no text of it.${by}`;
    return `=== ${name} ${version} (${license ?? "see below"})\n\n${body}\n`;
  });
  return ["The programs in this folder contain code from these packages.\n", ...new Set(notices.sort())].join("\n");
}
