// Runs every benchmark, or those that are named: `npm run bench -- gate trial`.
import { cpus, totalmem } from "node:os";
import { join } from "node:path";
import { execa } from "execa";

const ALL = ["campaign", "gate", "trial", "sandbox", "gateway", "corpus", "commands", "pool", "queue"];
const asked = process.argv.slice(2);
const unknown = asked.filter((name) => !ALL.includes(name));
if (unknown.length > 0) {
  console.error(`There is no benchmark named ${unknown.join(" or ")}. Choose from: ${ALL.join(", ")}.`);
  process.exit(3);
}

console.log(
  `${cpus().length} cores (${cpus()[0].model}), ${Math.round(totalmem() / 2 ** 30)} GB, Node ${process.version}`,
);
for (const name of asked.length > 0 ? asked : ALL) {
  console.log(`\n## ${name}\n`);
  const { failed } = await execa("tsx", [join(import.meta.dirname, `${name}.ts`)], {
    stdio: "inherit",
    preferLocal: true,
    reject: false,
  });
  if (failed) process.exitCode = 1;
}
