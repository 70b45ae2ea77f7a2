import { digestOf } from "../domain/digest.ts";
import { pathMatcher } from "../domain/targets.ts";
import type { PinnedFile } from "../domain/task.ts";

const BLANK = new Set(["", "\n", "\r\n", "{}", "{}\n", "[]", "[]\n"].map((text) => digestOf(text)));
const isBuildFile = pathMatcher([
  "**/{package.json,tsconfig*.json,*-lock.*,*.lock,*.config.*,.*rc,.*rc.*,.gitignore}",
  "**/{pyproject.toml,setup.py,setup.cfg,requirements*.txt,pytest.ini,tox.ini,conftest.py,__init__.py}",
  "**/{go.mod,go.sum,Cargo.toml,Gemfile,composer.json,pom.xml,*.gradle{,.kts},Makefile,CMakeLists.txt}",
]);

/**
 * Whether a start state must not hold this hidden file. A manifest or a config is put in hidden/ to fix it for the
 * checks, and the agent cannot build without it.
 */
export const isSecret = (file: PinnedFile): boolean =>
  !("link" in file) && !BLANK.has(file.digest) && !isBuildFile(file.path);
