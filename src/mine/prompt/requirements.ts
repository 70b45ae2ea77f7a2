import { plural, some } from "../../domain/words.ts";
import { Dropped } from "../dropped.ts";
import { changesSourceIn, type Fix, type FixFile } from "../fix.ts";
import type { TestRun } from "../runners.ts";
import { addedCode, blockAt, codeOf, stringsIn, wordsIn } from "./code.ts";
import { type Novelties, noveltiesOf, type Surface, surfaceOf } from "./surface.ts";
import { blockOf, type TestBlock, testBlocksOf } from "./test-blocks.ts";

/** A case of a report that passes with the commit. */
export interface PassingCase {
  /** As a check names it. */
  name: string;
  title: string;
  /** The run of its package. */
  run: TestRun;
  /** The test files that it may be from. */
  paths: string[];
  /** Without the commit. It is missing when its file does not load. */
  before: "passed" | "failed" | "missing";
}

/** What a prompt has to say for its tests to be fair. */
export interface TestRequirements {
  tests: { title: string; doc: string; isNew: boolean; outcomes: string[] }[];
  surface: Surface;
}

/** More than this is several tasks in one. */
const MOST_NEW_TESTS = 20;
/** A title tells what a new test wants, but not what has changed in an old one. The message must, so few are taken. */
const MOST_CHANGED_TESTS = 3;
const MOST_TEXT_CHARACTERS = 240;
const SNAPSHOT =
  /\b(toMatch(File|Inline)?Snapshot|toThrowErrorMatching(Inline)?Snapshot|assert_\w*snapshot)\b|== snapshot$/m;
const LAYOUT = /.\\[nt]./;
const ASSERTION = /\b(assert\w*|expect|raises|warns)\b/;
const OUTCOME =
  /\b[A-Z]\w*(?:Error|Exception|Warning)\b|\b[A-Z]+(?:_[A-Z]+)+\b|(?<=Code\.)[A-Z]\w+|-?\b[1-5]\d\d(?:\d\d)?\b/g;

export type TestReader = Awaited<ReturnType<typeof readTests>>;

/** Reads a commit's tests, to tell which of them an agent could pass from a prompt. Throws `Dropped`. */
export async function readTests(fix: Fix) {
  if (!fix.source.some(changesCode)) throw new Dropped("no-source", "only comments");
  if (!fix.hidden.some(changesCode)) throw new Dropped("no-tests", "only comments");
  const novelties = await noveltiesOf(fix);
  const blocks = testBlocksOf(fix.hidden);
  const unknowable = new Set(blocks.filter((block) => isUnknowable(block, novelties)));
  const statable = blocks.filter((block) => block.status === "new" && !unknowable.has(block));
  if (statable.length > MOST_NEW_TESTS) throw new Dropped("too-large", plural(statable.length, "new test"));
  const blocksIn = (paths: string[]) => blocks.filter(({ path }) => paths.includes(path));

  function requirementsOf(stated: TestBlock[], judged: Set<TestBlock | undefined>): TestRequirements {
    const inBlocks = new Set(
      blocks.flatMap(({ code, helpers }) => `${code}\n${helpers}`.split("\n").map((line) => line.trim())),
    );
    const outside = (files: FixFile[]): string[] =>
      files
        .flatMap(addedCode)
        .filter((line) => !inBlocks.has(line) && !blocks.some(({ title }) => line.includes(title)));
    const own = [...judged].flatMap((block) => (block ? [block.added, block.helpers] : []));
    const isJudged = ({ path }: { path: string }) =>
      judged.has(undefined) || [...judged].some((block) => block?.path === path);
    const code = [...outside(fix.hidden.filter(isJudged)), ...own].join("\n");
    // Files without tests are loaded by those with them, but their prose is no wording to expect.
    const support = outside(fix.hidden.filter(({ path }) => !blocks.some((block) => block.path === path)));
    const texts = surfaceOf(code, novelties).texts.filter((text) => text.length <= MOST_TEXT_CHARACTERS);
    const tests = stated.map(({ title, doc, status, added }) => ({
      title,
      doc,
      isNew: status === "new",
      outcomes: outcomesOf(added, novelties).filter((word) => !`${title} ${doc}`.includes(word)),
    }));
    return { tests, surface: { ...surfaceOf([code, ...support].join("\n"), novelties), texts } };
  }

  return {
    /** The runs, on the files that can tell a solution from none: those with new tests, if the commit has any. */
    narrow(runs: TestRun[]): TestRun[] {
      const withNew = new Set(statable.map(({ path }) => path));
      if (!runs.some(({ files }) => files.some((path) => withNew.has(path)))) return runs;
      return runs.flatMap((run) => {
        const files = run.files.filter((path) => withNew.has(path));
        if (files.length > 0) return [{ ...run, files }];
        return changesSourceIn(run.folder, fix) ? [run] : [];
      });
    },

    /** For a command that reports no cases, and so cannot leave one out. */
    whole: (): TestRequirements =>
      requirementsOf(
        blocks.filter(({ status }) => status === "new"),
        new Set([...blocks, undefined]),
      ),

    /** The cases that a check may ask for, and what the prompt must then state. Throws `Dropped` if none is fair. */
    select(passing: PassingCase[]): { fair: PassingCase[]; requirements: TestRequirements } {
      const all = passing.map((one) => ({ one, block: blockOf(one.title, blocksIn(one.paths)) }));
      const knowable = all.filter(({ block }) => !block || !unknowable.has(block));
      const fixed = knowable.filter(({ one }) => one.before !== "passed");
      const titled = fixed.filter(({ block }) => block?.status === "new");
      // An old test that only failed to load needs no more than the new imports.
      const untold = fixed.filter(
        ({ one, block }) => block?.status !== "new" && !(one.before === "missing" && block?.status === "same"),
      );
      // Such tests are asked for only where they are few, and all that a package has to show for its part of the change.
      const isNeeded = ({ one: { run } }: (typeof all)[number]): boolean => {
        const inPackage = (cases: typeof all) => cases.filter(({ one }) => one.run === run);
        const changed = new Set(inPackage(untold).map(({ one, block }) => block ?? one));
        const hidesMore = inPackage(all).some((each) => each.one.before !== "passed" && !knowable.includes(each));
        return inPackage(titled).length === 0 && changed.size <= MOST_CHANGED_TESTS && !hidesMore;
      };
      const leftOut = new Set(untold.filter((each) => !isNeeded(each)));
      const fair = knowable.filter((each) => !leftOut.has(each));
      const listed = fair.filter((each) => each.block?.status === "new" || untold.includes(each));
      const stated = [...new Set(listed.flatMap(({ block }) => block ?? []))];
      const requirements = requirementsOf(stated, new Set(fair.map(({ block }) => block)));

      const failing = all.filter(({ one }) => one.before !== "passed").map(({ one }) => one.title);
      const isStated = titled.length > 0 || listed.some((each) => untold.includes(each));
      if (!isStated && (fixed.length < failing.length || untold.length > 0))
        throw new Dropped("unknowable", some(failing, 3));
      return { fair: fair.map(({ one }) => one), requirements };
    },
  };
}

/** Of a file in another language, it cannot be told what is a comment. */
function changesCode({ path, before, content }: FixFile): boolean {
  const linesOf = (text?: Buffer | string): string => codeOf(text).replace(/\s*\n/g, "\n").trim();
  return !/\.(py|[cm]?[jt]s)$/.test(path) || linesOf(before) !== linesOf(content);
}

/** It holds the work to a recorded output, to long wording, to how new code lays out its text, or to the private parts of one solution. */
function isUnknowable({ added, helpers }: TestBlock, novelties: Novelties): boolean {
  if (!added) return false;
  const code = `${added}\n${helpers}`;
  const { declared, words, texts } = surfaceOf(code, novelties);
  const rewritten = [...wordsIn(code)].filter((word) => novelties.rewritten.has(word));
  const names = [...declared.flatMap(({ name, owner = "" }) => [name, owner]), ...rewritten, ...words];
  return (
    SNAPSHOT.test(added) ||
    (declared.length > 0 && stringsIn(assertionsIn(added)).some((text) => LAYOUT.test(text))) ||
    texts.some((text) => text.length > MOST_TEXT_CHARACTERS) ||
    names.some((name) => /^_(?!_)/.test(name))
  );
}

/** The errors and codes that a test asserts and the new source gives. Others would do as well, unless these are named. */
function outcomesOf(code: string, { newSource }: Novelties): string[] {
  const given = new Set([...wordsIn(newSource), ...(newSource.match(OUTCOME) ?? [])]);
  return [...new Set(assertionsIn(code).match(OUTCOME))].filter((word) => given.has(word));
}

function assertionsIn(code: string): string {
  const lines = code.split("\n");
  return lines.flatMap((line, at) => (ASSERTION.test(line) ? blockAt(lines, at) : [])).join("\n");
}
