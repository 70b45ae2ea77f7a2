// Preloaded into the command: kills it just before its KILL_AT-th change to a file under the current folder.
import files from "node:fs/promises";
import { syncBuiltinESMExports } from "node:module";

let steps = 0;
const step = () => ++steps === Number(process.env.KILL_AT) && process.kill(process.pid, "SIGKILL");

function watch(owner, name, counts) {
  const real = owner[name];
  owner[name] = function (...args) {
    if (counts(args[0])) step();
    return real.apply(this, args);
  };
}

const handle = await files.open(process.execPath);
for (const name of ["writeFile", "sync"]) watch(Object.getPrototypeOf(handle), name, () => true);
await handle.close();
for (const name of ["rename", "rm", "rmdir", "mkdir"])
  watch(files, name, (path) => `${path}`.startsWith(process.cwd()));
syncBuiltinESMExports();
