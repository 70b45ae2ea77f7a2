import { cpSync, existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { repository } from "../corpus/mining.ts";
import { scratch, writeFiles } from "../support/scratch.ts";

const WORDS = "apple birch cedar daisy elder fern grape hazel iris juniper".split(" ");

test("a scheduled run mines new commits once, even if each night starts from the committed corpus", {
  timeout: 240_000,
}, async () => {
  const { commit, mine, evolve, taskOf, folderOf } = repository({ "AGENTS.md": "# Rules\n" });
  const add = (word) =>
    commit(
      { [`${word}.txt`]: `${word}\n`, [`checks/${word}.sh`]: `grep -q ${word} ${word}.txt` },
      `Add a file that names the ${word}`,
    );
  const night = async () => {
    const { stdout, stderr, exitCode } = await evolve("--scheduled", "--json");
    expect(exitCode, stderr).toBe(0);
    return { ...JSON.parse(stdout), stderr };
  };
  const corpus = folderOf("");
  const splits = () =>
    Object.fromEntries(readdirSync(corpus).flatMap((id) => (id.startsWith(".") ? [] : [[id, taskOf(id).split]])));
  const committed = scratch();
  const checkOut = () => {
    rmSync(corpus, { recursive: true });
    cpSync(committed, corpus, { recursive: true });
  };

  // It lies before the mined ones, so a train task's start state holds its answer.
  add(WORDS[0]);
  for (const word of WORDS.slice(1, 8)) add(word);
  await mine("--command", "sh {files}", "--tests", "checks/*.sh", "--runs", "1", "--count", "7");
  cpSync(corpus, committed, { recursive: true });
  const before = splits();

  const newest = add(WORDS[8]);
  expect(await night()).toMatchObject({ mined: "Mined 1 new task from 1 new commit." });
  const after = splits();
  const id = Object.keys(after).find((id) => !(id in before));
  expect(taskOf(id)).toMatchObject({ split: "holdout", provenance: { commit: newest } });
  expect(Object.values(after).filter((split) => split === "train")).toHaveLength(2);

  checkOut();
  const second = await night();
  expect([second.mined, splits()]).toEqual([undefined, after]);
  expect(second.stderr).not.toMatch(/Looking through/);

  // A task that a person deletes stays away, and a failure of mining does not cost the night.
  add(WORDS[9]);
  const file = join(corpus, ".mined.json");
  const judged = JSON.parse(readFileSync(file, "utf8"));
  writeFiles(corpus, { ".mined.json": JSON.stringify({ ...judged, settings: { ...judged.settings, ref: "gone" } }) });
  const [trained] = Object.keys(after).filter((id) => after[id] === "train");
  rmSync(folderOf(trained), { recursive: true });
  expect(await night()).toMatchObject({
    mined: expect.stringMatching(/failed/),
    stderr: expect.stringMatching(/not mined: .*gone/),
    generations: [{ id: "0003" }],
  });
  expect(existsSync(folderOf(trained))).toBe(false);
});
