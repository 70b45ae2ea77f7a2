import { join } from "node:path";
import { usableLessons } from "../../corpus/lessons.ts";
import { readTasks } from "../../corpus/load.ts";
import { digestOf } from "../../domain/digest.ts";
import { UserError } from "../../domain/errors.ts";
import { ruleName } from "../../domain/house-rules.ts";
import { suggestion } from "../../domain/parse.ts";
import type { Host, Project } from "../../domain/project.ts";
import type { Targets } from "../../domain/targets.ts";
import { folderMatcher } from "../../domain/targets.ts";
import { plural } from "../../domain/words.ts";
import { readIncumbent } from "../../store/incumbent.ts";
import { RULES_NAME } from "../../store/layout.ts";
import { addToRuleFile, LESSON_SOURCE, type ListedRule, readRuleFile } from "../../store/rule-file.ts";
import { shortId } from "../../store/run.ts";
import { Writer, type WriterOptions, type WriterQuote } from "../writer.ts";
import { draftingJob, type RuleDrafts, type RuleMaterial, revisingJob } from "./prompt.ts";
import { type AcceptedWork, acceptedWork } from "./solutions.ts";
import { commandHost, MOST_SLOW_RUNS, states, validateRules, validationOn } from "./validate.ts";

export interface RulesOptions extends WriterOptions {
  /** Targets, folders or globs, relative to the repository. Default: every target, and the lessons. */
  paths: string[];
  dryRun?: boolean;
  signal: AbortSignal;
}

export interface RulesReport {
  file: string;
  /** The sources that were read, of those that are new or have changed. */
  sources: string[];
  /** The rest, which are left for the next run. */
  unread: string[];
  /** Those that were added or, with `--check`, validated again. */
  rules: ListedRule[];
  /** The names of checks in force whose source no longer states their rule. */
  unstated: string[];
  /** Of a dry run. */
  quote?: WriterQuote;
}

/** The checks for more would not fit in one answer, and the writer would pass over rules to make them fit. */
const MOST_SOURCE_CHARACTERS = 20_000;
const MOST_SHOWN_SOLUTIONS = 10;

/** Lists the rules that the rule file lacks, and adds each with a validated check or the reason why it has none. */
export async function writeRules(project: Project, host: Host, options: RulesOptions): Promise<RulesReport> {
  const listed = await readRuleFile(project.home);
  const { targets } = await readIncumbent(project);
  const lessons = options.paths.length > 0 ? [] : await usableLessons(project, host);
  const texts = [
    ...lessons.map(({ id, text }): Source => [LESSON_SOURCE + id, text]),
    ...chosen(targets, options.paths),
  ];
  const { sources, unread } = forOneRun(texts.filter(([source, text]) => listed.read[source] !== versionOf(text)));
  const report = { file: join(project.home, RULES_NAME), sources: Object.keys(sources), unread, rules: [] };
  const unstated = unstatedIn(listed.rules, targets);
  if (report.sources.length === 0) return { ...report, unstated };

  const works = await acceptedWork(project, host, await readTasks(project), options);
  const train = works.filter(({ task }) => task?.split === "train");
  const material = materialOf(project, sources, listed.rules, train);
  const writer = new Writer(project, host, options);
  if (material.can.judge)
    options.say(`Each rubric takes a call of the judge for each of its examples, and up to ${MOST_SLOW_RUNS} more.`);
  if (options.dryRun) return { ...report, unstated, quote: await writer.quote([draftingJob(material)]) };

  const validation = validationOn(works, project, host, { ...options, run: writer.run });
  const taken = [...listed.rules.map(({ name }) => name), ...project.config.checks.map(({ check }) => ruleName(check))];
  const asRules = ([drafts]: RuleDrafts[]) => rulesOf(drafts?.rules ?? [], sources, taken, writer.agent.model);
  const isNew = (rule: ListedRule) =>
    !listed.rules.some(({ name, text = "" }) => text === rule.text && rule.name.startsWith(name));
  const drafted = asRules(await writer.write([draftingJob(material)])).filter(isNew);

  // The writer learns only how its checks did on examples and train solutions. The rest are tried after its revision.
  const tried = await validateRules(drafted, { ...validation, works: train });
  const failed = tried.filter(({ off, check }) => off && check);
  if (failed.length > 0) options.say(`${plural(failed.length, "check")} failed, which the writer may revise once.`);
  const revised = failed.length > 0 ? asRules(await writer.write([revisingJob(material, failed)])) : [];
  const final = drafted.map(
    (rule) => (failed.some(({ name }) => name === rule.name) && revised.find(({ name }) => name === rule.name)) || rule,
  );
  const rules = await validateRules(final, validation);

  const read = Object.fromEntries(Object.entries(sources).map(([source, text]) => [source, versionOf(text)]));
  await addToRuleFile(project.home, { rules, read });
  return { ...report, rules, unstated };
}

/** Validates the checks in force as they now stand, and changes nothing. */
export async function checkRules(project: Project, host: Host, options: RulesOptions): Promise<RulesReport> {
  const inForce = (await readRuleFile(project.home)).rules.filter(({ off }) => !off);
  const works = await acceptedWork(project, host, await readTasks(project), options);
  const validation = validationOn(works, project, host, { ...options, run: `rules-${shortId()}` });
  return {
    file: join(project.home, RULES_NAME),
    sources: [],
    unread: [],
    rules: await validateRules(inForce, validation),
    unstated: unstatedIn(inForce, (await readIncumbent(project)).targets),
  };
}

const versionOf = (text: string): string => `sha256-${digestOf(text.replaceAll("\r\n", "\n")).slice(0, 12)}`;

type Source = [name: string, text: string];

function chosen(targets: Targets, paths: string[]): Source[] {
  const all = Object.entries(targets);
  if (paths.length === 0) return all.filter(([path]) => /\.(md|mdc|txt)$|rules$/i.test(path));
  const globs = paths.map((path) => path.replace(/^\.\//, ""));
  const unknown = globs.find((glob) => !Object.keys(targets).some(folderMatcher([glob])));
  if (!unknown) return all.filter(([path]) => folderMatcher(globs)(path));
  throw new UserError({
    code: "no-target",
    message: `${unknown} is not a target${suggestion(unknown, Object.keys(targets))}.`,
    hint: "Give its path from the root of the repository, or add it to `targets` in evolve.yaml.",
  });
}

/** As many sources as one answer has room for, and at least one. Those nearest the root hold for most work, so they go first. */
function forOneRun(all: Source[]): { sources: Record<string, string>; unread: string[] } {
  const sorted = all.toSorted(([a], [b]) => a.split("/").length - b.split("/").length);
  let room = MOST_SOURCE_CHARACTERS;
  const taken = sorted.filter(([, text], at) => {
    room -= text.length;
    return at === 0 || room >= 0;
  });
  return { sources: Object.fromEntries(taken), unread: sorted.slice(taken.length).map(([name]) => name) };
}

/** Of the listed rules it shows the text alone, since whether a check was kept depends on held-out solutions. */
function materialOf(
  { config }: Project,
  sources: Record<string, string>,
  listed: ListedRule[],
  train: AcceptedWork[],
): RuleMaterial {
  const others = config.checks.filter(({ check }) => !listed.some(({ name }) => name === check.name));
  return {
    sources,
    known: [
      ...listed.map(({ name, text = "" }) => `${name}: ${text.replace(/\s+/g, " ")}`),
      ...others.map(({ check }) => `A check that exists: ${JSON.stringify(check)}`),
    ],
    solutions: Object.fromEntries(train.slice(-MOST_SHOWN_SOLUTIONS).map(({ id, attempt }) => [id, attempt.patch])),
    can: { run: Boolean(commandHost(train)), judge: Boolean(config.judge) },
  };
}

function rulesOf(
  drafts: RuleDrafts["rules"],
  sources: Record<string, string>,
  taken: string[],
  writtenBy: string,
): ListedRule[] {
  const names = new Set(taken);
  return drafts.map(({ name: wanted, source: named, text, off, check, breaks, keeps }) => {
    let name = wanted;
    for (let count = 2; names.has(name); count++) name = `${wanted}-${count}`;
    names.add(name);
    const source = [named, ...Object.keys(sources)].find((each) => states(sources[each] ?? "", text));
    const rule = { name, source: source ?? named, text, writtenBy, breaks: breaks ?? [], keeps: keeps ?? [] };
    if (off || !check) return { ...rule, off: off || "The writer gave no check." };
    // How much a rule weighs, and which tasks it spares, is for people to say.
    const { weight: _weight, disqualifying: _all, tags: _tags, except: _except, trust: _trust, ...terms } = check;
    return { ...rule, ...(!source && { off: `Its \`text\` was not found in ${named}.` }), check: terms };
  });
}

const unstatedIn = (rules: ListedRule[], targets: Targets): string[] =>
  rules
    .filter(({ off, source, text }) => !off && text && !source?.startsWith(LESSON_SOURCE))
    .filter(({ text = "" }) => !Object.values(targets).some((file) => states(file, text)))
    .map(({ name }) => name);
