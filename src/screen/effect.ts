import { sumSimple as sum } from "simple-statistics";
import type { EditGoal, TrainScore } from "../domain/edit.ts";
import { beforeHelp, chanceOf, helped, likelihoodOf, mixed, type RateBelief, weighed } from "./belief.ts";
import type { Knowledge, TaskKnowledge } from "./knowledge.ts";

/** A task is `unsaid` when the proposer has claimed none, which leaves open how far the edit reaches. */
type Role = "source" | "claimed" | "other" | "unsaid";

/** What an edit may be, each with the chance that it helps a task in each role. */
const HYPOTHESES = [
  // It helps the tasks that are like its source, which may be few or many.
  { carriesOver: true, prior: 0.22, source: 0.9, claimed: 0.55, other: 0.02, unsaid: 0.04 },
  { carriesOver: true, prior: 0.08, source: 0.9, claimed: 0.55, other: 0.02, unsaid: 0.5 },
  // It helps most tasks, whatever it claims.
  { carriesOver: true, prior: 0.01, source: 0.9, claimed: 0.85, other: 0.7, unsaid: 0.9 },
  // It fits its source alone.
  { carriesOver: false, prior: 0.19, source: 0.9, claimed: 0, other: 0, unsaid: 0 },
  // It does nothing.
  { carriesOver: false, prior: 0.5, source: 0, claimed: 0, other: 0, unsaid: 0 },
];

const carried = (chances: number[]): number => sum(chances.filter((_chance, at) => HYPOTHESES[at]?.carriesOver));

/** An edit was written for its source task, so a gain there says less about other work. */
const SOURCE_WEIGHT = 0.4;

/** The posterior over what one edit does, given its trials so far. */
export class Effect {
  readonly #scores = new Map<TaskKnowledge, number[]>();
  /** By task: the likelihood of its scores under each hypothesis, without and with one more pass. */
  readonly #fits = new Map<TaskKnowledge, { now: number[]; passed: number[] }>();
  #posterior = HYPOTHESES.map(({ prior }) => prior);

  constructor(
    private readonly knowledge: Knowledge,
    private readonly goal: EditGoal,
  ) {}

  get carriesOver(): number {
    return carried(this.#posterior);
  }

  see({ task: id, score }: TrainScore): void {
    const task = this.knowledge.tasks.get(id);
    if (!task || score === undefined) return;
    const before = this.#fitsOf(task).now;
    this.#scores.set(task, [...(this.#scores.get(task) ?? []), score]);
    this.#fits.delete(task);
    const { now } = this.#fitsOf(task);
    const weights = this.#posterior.map((chance, at) => (chance * (now[at] ?? 0)) / (before[at] ?? 1));
    this.#posterior = weights.map((weight) => weight / sum(weights));
  }

  /** What one more trial of the task is expected to tell of whether the edit carries over, in nats. */
  informationOf(task: TaskKnowledge): number {
    const { now, passed } = this.#fitsOf(task);
    const passes = this.#posterior.map((chance, at) => (chance * (passed[at] ?? 0)) / (now[at] ?? 1));
    const [pass, both] = [sum(passes), carried(passes)];
    const after = pass * entropy(both / pass) + (1 - pass) * entropy((this.carriesOver - both) / (1 - pass));
    return (entropy(this.carriesOver) - after) * this.#scaleOf(task).weight;
  }

  /** The belief about a task in the text with the edit, or else in the text without it. */
  beliefAbout(task: TaskKnowledge, withEdit: boolean): RateBelief {
    const [{ belief }, { graded, weight }] = [task, this.#scaleOf(task)];
    const [role, likelihood] = [this.#roleOf(task), likelihoodOf(this.#scores.get(task) ?? [], weight)];
    const fits = this.#scores.has(task) ? this.#fitsOf(task).now : [];
    const weightOf = (share: (chance: number) => number): number =>
      sum(HYPOTHESES.map((kind, at) => ((this.#posterior[at] ?? 0) * share(kind[role])) / (fits[at] ?? 1)));
    const raised = () => helped(belief, graded, role === "source" ? SOURCE_WEIGHT : 1);
    return mixed(
      [
        weightOf((chance) => chance),
        withEdit ? weighed(raised(), likelihood) : weighed(belief, beforeHelp(likelihood, graded)),
      ],
      [weightOf((chance) => 1 - chance), weighed(belief, likelihood)],
    );
  }

  #scaleOf(task: TaskKnowledge): { graded: boolean; weight: number } {
    const graded = task.graded || Boolean(this.#scores.get(task)?.some((score) => score % 1 !== 0));
    return { graded, weight: graded ? this.knowledge.gradedWeight : 1 };
  }

  #roleOf({ id }: TaskKnowledge): Role {
    const { source, claims } = this.goal;
    if (id === source) return "source";
    return claims.length === 0 ? "unsaid" : claims.includes(id) ? "claimed" : "other";
  }

  #fitsOf(task: TaskKnowledge): { now: number[]; passed: number[] } {
    const known = this.#fits.get(task);
    if (known) return known;
    const { graded, weight } = this.#scaleOf(task);
    const [role, raised, scores] = [this.#roleOf(task), helped(task.belief, graded), this.#scores.get(task) ?? []];
    const fitsOf = (likelihood: number[]): number[] => {
      const [yes, no] = [chanceOf(raised, likelihood), chanceOf(task.belief, likelihood)];
      return HYPOTHESES.map((kind) => kind[role] * yes + (1 - kind[role]) * no);
    };
    const now = likelihoodOf(scores, weight);
    const pass = likelihoodOf([1], 1);
    const fits = { now: fitsOf(now), passed: fitsOf(now.map((value, at) => value * (pass[at] ?? 0))) };
    this.#fits.set(task, fits);
    return fits;
  }
}

const entropy = (chance: number): number =>
  chance > 0 && chance < 1 ? -chance * Math.log(chance) - (1 - chance) * Math.log(1 - chance) : 0;
