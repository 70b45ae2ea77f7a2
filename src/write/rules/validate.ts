import type { Attempt } from "../../checks/attempt.ts";
import { runRule } from "../../checks/house-rules.ts";
import { git } from "../../corpus/git.ts";
import { pinTasks } from "../../corpus/pin.ts";
import { type CheckResult, type CheckSpec, kindOf, reads } from "../../domain/check.ts";
import { UserError } from "../../domain/errors.ts";
import { type HouseRule, houseRuleSchema, rulesFor } from "../../domain/house-rules.ts";
import type { Model } from "../../domain/model.ts";
import { parseInput } from "../../domain/parse.ts";
import type { Host, Project } from "../../domain/project.ts";
import type { PinnedTask, Task } from "../../domain/task.ts";
import { BudgetSpent, FaultError } from "../../domain/trial.ts";
import { clip, lettersOf, plural } from "../../domain/words.ts";
import { askModel } from "../../gateway/ask.ts";
import { type TrialOptions, withServices } from "../../runner/services.ts";
import type { Example, ListedRule } from "../../store/rule-file.ts";
import { withHome } from "../../store/run.ts";
import { type Rehearser, SolutionFailed, withRehearser } from "../../trial/rehearse.ts";
import type { AcceptedWork } from "./solutions.ts";
import { attemptOfExample } from "./work.ts";

interface Validation {
  project: Project;
  host: Host;
  /** `run` is the id under which a judge's cost is counted. */
  options: TrialOptions & { run: string; signal: AbortSignal; say(line: string): void };
  works: AcceptedWork[];
  /** How much accepted work there is, of which `works` may be a part. */
  total: number;
  /** By check and work, so that no command or rubric runs twice on the same. */
  results: Map<string, CheckResult>;
}

export const validationOn = (
  works: AcceptedWork[],
  project: Project,
  host: Host,
  options: Validation["options"],
): Validation => ({ project, host, options, works, total: works.length, results: new Map() });

/** With what the check at hand needs. */
interface OpenValidation extends Validation {
  rehearser?: Rehearser;
  askJudge?: Attempt["askJudge"];
}

/** A command takes a sandbox and a rubric costs money, so each is tried on this many solutions that it applies to. */
export const MOST_SLOW_RUNS = 5;
/** Work from before a rule was written may break it. If more than this share of all work does, the check is suspect. */
const MOST_OLDER_SHARE = 0.1;

/** Each rule with what validation showed, or else with `off`. One that is off already stays as it is. */
export async function validateRules(rules: ListedRule[], validation: Validation): Promise<ListedRule[]> {
  const count = plural(rules.filter(({ off }) => !off).length, "check");
  validation.options.say(`Trying ${count} on examples and on ${plural(validation.works.length, "solution")}.`);
  const results: ListedRule[] = [];
  for (const rule of rules) {
    const { name, source, text, writtenBy, breaks, keeps } = rule;
    const { off, summary, except = [] } = rule.off ? { off: rule.off } : await verdictOn(rule, validation);
    const check = rule.check && { ...rule.check, ...(except.length > 0 && { except }) };
    results.push({ name, source, text, writtenBy, off, validated: summary, check, breaks, keeps });
  }
  return results;
}

interface RuleVerdict {
  off?: ListedRule["off"];
  summary?: string;
  except?: string[];
}

async function verdictOn(rule: ListedRule, validation: Validation): Promise<RuleVerdict> {
  let houseRule: HouseRule;
  try {
    houseRule = parseInput(houseRuleSchema, { ...rule.check, name: rule.name }, "");
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return { off: `Its check is malformed: ${error.message}` };
  }
  const { check } = houseRule;
  const off = whyUntestable(check, rule, validation);
  if (off) return { off };
  const { project, host, options } = validation;
  const tryWith = (tools: Partial<OpenValidation>) => tryCheck(houseRule, rule, { ...validation, ...tools });
  if ("rubric" in check) return withJudge(validation, (askJudge) => tryWith({ askJudge }));
  if (!("run" in check)) return tryWith({});
  options.say(`Running the command of ${rule.name} in a sandbox.`);
  return withRehearser(project, host, options, (rehearser) => tryWith({ rehearser })).catch((error) => {
    if (!(error instanceof FaultError || error instanceof SolutionFailed)) throw error;
    return { off: `Its command could not be tried: ${clip(error.message, 600)}` };
  });
}

async function tryCheck(houseRule: HouseRule, rule: ListedRule, validation: OpenValidation): Promise<RuleVerdict> {
  const { check } = houseRule;
  const off = await failedExample(check, rule, validation);
  if (off) return { off };
  const examples = plural(rule.breaks.length + rule.keeps.length, "example");
  // A rubric that does not say what it shows has the diff too.
  if (reads(check, "transcript") || (reads(check, "answer") && !("rubric" in check && !check.show)))
    return { summary: `${examples}. Past work has no transcripts, so it was not tried on any.` };

  const isSlow = "run" in check || "rubric" in check;
  const works = validation.works.filter(({ id, task }) =>
    task ? rulesFor([houseRule], id, task.tags).length > 0 : !("run" in check),
  );
  const older: AcceptedWork[] = [];
  let [tried, applied] = [0, 0];
  for (const work of works) {
    if (isSlow && applied === MOST_SLOW_RUNS) break;
    const result = await resultOn(check, work, validation);
    tried++;
    if (result.rule !== "no-occasion") applied++;
    if (result.rule !== "broken") continue;
    older.push(work);
    if (isSlow || older.length > MOST_OLDER_SHARE * validation.total || !(await predates(work, rule, validation)))
      return { off: `It fails on ${work.task ? "the solution of" : "the commit"} ${work.id}: ${said(result)}` };
  }
  const broken =
    older.length > 0 ? ` Work from before the rule breaks it: ${older.map(({ id }) => id).join(", ")}.` : "";
  return {
    summary: `${examples} and ${plural(tried, "solution")}, of which it applied to ${applied}.${broken}`,
    except: older.flatMap(({ task }) => task?.id ?? []),
  };
}

function whyUntestable(check: CheckSpec, rule: ListedRule, { project, works }: Validation): string | undefined {
  const searchesRepository = kindOf(check) === "pattern" && "file" in check && !("in" in check);
  if (searchesRepository || ["module", "tests", "skill", "findings"].includes(kindOf(check) ?? "") || !check.rule)
    return "A check of this kind cannot be validated on examples.";
  if (rule.breaks.length === 0 || rule.keeps.length === 0)
    return "It needs an example that breaks the rule and one that keeps it.";
  if ("rubric" in check && !project.config.judge) return "A rubric needs a `judge` in evolve.yaml.";
  if ("run" in check && !commandHost(works)) return "A command needs a train task with a solution to be tried in.";
  return undefined;
}

async function failedExample(check: CheckSpec, { breaks, keeps }: ListedRule, validation: OpenValidation) {
  let applied = false;
  for (const [at, example] of keeps.entries()) {
    const result = await resultOn(check, example, validation);
    if (result.rule === "broken") return `It fails on example ${at + 1} of \`keeps\`: ${said(result)}`;
    applied ||= result.rule === "kept";
  }
  for (const [at, example] of breaks.entries()) {
    const result = await resultOn(check, example, validation);
    const name = `example ${at + 1} of \`breaks\``;
    if (result.crashed) return `It gives no result on ${name}: ${said(result)}`;
    if (result.rule !== "broken") return `It ${result.rule === "kept" ? "passes on" : "does not apply to"} ${name}.`;
  }
  return applied ? undefined : "It applies to no example of `keeps`, so it could never count as kept.";
}

const said = ({ feedback }: CheckResult): string => clip(feedback.trim(), 600);

/** The train task in whose start state a command's examples are laid. */
export const commandHost = (works: AcceptedWork[]): Task | undefined =>
  works.findLast(({ task }) => task?.split === "train")?.task;

async function resultOn(check: CheckSpec, work: Example | AcceptedWork, validation: OpenValidation) {
  const key = JSON.stringify([check, "attempt" in work ? work.id : work]);
  const result = validation.results.get(key) ?? (await runOn(check, work, validation));
  validation.results.set(key, result);
  return result;
}

async function runOn(check: CheckSpec, work: Example | AcceptedWork, validation: OpenValidation): Promise<CheckResult> {
  const { host, works, rehearser, askJudge } = validation;
  const { signal } = validation.options;
  const attempt = "attempt" in work ? work.attempt : await attemptOfExample(work);
  if (!rehearser) return runRule(check, { ...attempt, ...(askJudge && { askJudge }) }, signal);
  // A check that always passes tells whether there is an occasion, which spares a sandbox where there is none.
  const { when, whenAdds } = check;
  const probe = await runRule({ rule: true, when, whenAdds, onlyChanged: "**" }, attempt, signal);
  if (probe.rule === "no-occasion") return probe;
  const task = "attempt" in work ? (work.task as Task) : withExample(commandHost(works) as Task, work);
  const [pinned] = (await pinTasks([task], host)) as [PinnedTask];
  return rehearser.inspect(pinned, task, signal, (laidOut) => runRule(check, laidOut, signal));
}

function withExample(task: Task, { before = {}, after = {} }: Example): Task {
  const sources = (texts: Record<string, string>) => Object.entries(texts).map(([to, text]) => ({ to, text }));
  return { ...task, workspace: [...task.workspace, ...sources(before)], solution: { files: sources(after) } };
}

/** An outage or a spent budget says nothing about a rubric, so it stops the command. */
function withJudge<T>({ project, host, options }: Validation, work: (ask: Attempt["askJudge"]) => Promise<T>) {
  const judge = project.config.judge as Model;
  const models = [judge];
  return withHome(project.home, () =>
    withServices(project, host, { ...options, agents: [], tasks: [], models }, ({ gateway }) =>
      work(async (prompt, signal) => {
        const session = await gateway.open({ trial: options.run, models, caps: {}, targets: {}, allowHosts: [] });
        return askModel(session, judge, prompt, signal).finally(() => session.close());
      }),
    ),
  ).catch((error) => {
    if (!(error instanceof FaultError || error instanceof BudgetSpent)) throw error;
    const hint = "Check `judge` and `budget` in evolve.yaml, and run the same command. The writer's answers are kept.";
    throw new UserError({ code: "judge-failed", message: `A rubric could not be tried. ${error.message}`, hint });
  });
}

/** Whether the rule's source did not yet state it at that commit. A lesson is in no file, so all commits are older. */
async function predates({ commit }: AcceptedWork, { source, text }: ListedRule, { host, project }: Validation) {
  if (!commit || !source || !text) return false;
  const then = await git(host, project.config.repo, ["cat-file", "blob", `${commit}:./${source}`]).catch(() => "");
  return !states(String(then), text);
}

/** Whether a file has the passage, however it is wrapped and marked up. */
export const states = (file: string, passage: string): boolean =>
  lettersOf(passage) !== "" && lettersOf(file).includes(lettersOf(passage));
