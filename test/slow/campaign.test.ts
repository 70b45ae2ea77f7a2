import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { seededRandom } from "../../src/domain/random.ts";
import { CLAIM, project, shell } from "../support/project.ts";

// Twelve rules are missing, and each fails one task in eighteen: 5.6 points.
const RULES = [..."abcdefghijkl"].map((letter) => `rule-${letter}`);
const KNOWN = [..."uvwxyz"].map((letter) => `known-${letter}`);

// It is right two times in five, going by how many proposals the notebook holds. Right or wrong, it claims the same.
const PROPOSER = `
  turn=$(grep -c '^## ' /evidence/notebook.md)
  word=$(sed -n 3p /evidence/trials/01-*/task.md)
  case $((turn % 5)) in 1 | 3) line=$word ;; *) line="Take care, part $turn." ;; esac
  echo "$line" >> AGENTS.md
  echo "Add $line"
  ${CLAIM}`;

test("twelve nights adopt at least five small rules for at most 80 trials each, although runs are killed", async () => {
  const { evolve, json, read, trials } = project({
    words: [...RULES, ...KNOWN],
    train: 36,
    holdout: 36,
    config: { proposer: shell(PROPOSER, "proposer-1") },
    files: { "AGENTS.md": `# Rules\n${KNOWN.join("\n")}\n` },
  });
  const random = seededRandom(17);
  const night = ["--scheduled", "--apply", "--generations", "2"];
  for (let nights = 0; nights < 12; nights++) {
    const killed = evolve(...night);
    await Promise.race([killed, sleep(500 + 2000 * random())]);
    killed.kill("SIGKILL");
    if ((await killed).exitCode !== 0) await json(...night);
  }

  const lines = read("AGENTS.md").trim().split("\n");
  const adopted = lines.filter((line) => RULES.includes(line));
  expect(adopted.length).toBeGreaterThanOrEqual(5);
  expect(lines).toHaveLength(1 + KNOWN.length + adopted.length);
  expect(trials().length / adopted.length).toBeLessThanOrEqual(80);
  expect(new Set(trials().map(({ id }) => id)).size).toBe(trials().length);
  console.info(`${adopted.length} rules for ${trials().length} trials`);
});
