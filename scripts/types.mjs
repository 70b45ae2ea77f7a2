// Writes the library's types. They refer to those of zod and pino, which are bundled and so not installed for a user.
// The declarations that they need are therefore copied beside them, where TypeScript looks first.
import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { execaSync } from "execa";
import { licenceFilesOf, packageFolderOf } from "./notices.mjs";

const TYPES = "dist/types";
/** What a user's own project has. */
const STANDARD = /node_modules\/(@types\/node|undici-types|@?typescript)\//;

const tsc = execaSync({ preferLocal: true, lines: true });
rmSync(TYPES, { recursive: true, force: true });
tsc`tsc --noEmit false --declaration --emitDeclarationOnly --outDir ${TYPES}`;
const { stdout } = tsc`tsc --ignoreConfig --listFilesOnly --module nodenext --types node ${TYPES}/index.d.ts`;

const declarations = stdout.filter((file) => packageFolderOf(file.replace(process.cwd(), "")) && !STANDARD.test(file));
const withManifest = (file) => [file, join(packageFolderOf(file), "package.json"), ...licenceFilesOf(file)];
for (const file of new Set(declarations.flatMap(withManifest))) {
  cpSync(file, join(TYPES, file.slice(file.lastIndexOf("node_modules/"))));
}
