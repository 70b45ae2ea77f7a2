import type { Arm } from "../domain/arm.ts";
import { type NotebookEntry, type Rounds, roundsSchema, tryOf } from "../domain/generation.ts";
import type { Incumbent } from "../domain/incumbent.ts";
import { type Overlay, overlayBetween, withOverlay } from "../domain/overlay.ts";
import { racePlanOf } from "../domain/race.ts";
import { clip } from "../domain/words.ts";
import { turnedDown } from "../promotion/decisions.ts";
import { NO_CHANGE } from "../propose/ask.ts";
import { BETWEEN_PROPOSALS, type Proposal, propose } from "../propose/propose.ts";
import { type Rules, vetEdits } from "../propose/vet.ts";
import { type Bundle, findingsOf } from "../store/bundles.ts";
import { readStored } from "../store/documents.ts";
import { writeJson } from "../store/durable.ts";
import { generationFiles } from "../store/generations.ts";
import type { RunContext } from "./context.ts";

export interface RoundTerms {
  id: string;
  uid: string;
  incumbent: Incumbent;
  arm: Arm;
  proposer: Arm;
  notebook: NotebookEntry[];
  /** The bundle of a round, staged now or by an earlier process. */
  stageEvidence(round: number, arm: Arm, notebook: NotebookEntry[]): Promise<Bundle>;
}

const NOT_BEGUN: Rounds = {
  schemaVersion: 1,
  done: 0,
  idle: 0,
  overlay: {},
  won: [],
  tries: [],
  last: false,
};

/** This many rounds in a row without a winner end them. */
const PATIENCE = 2;

/**
 * Builds a generation's candidate in rounds, each on the failures that the last one left. A round costs a few train
 * trials, and the gate's cost falls with the square of the gain, so it pays to gather small edits before one test.
 */
export async function proposeInRounds(loop: RunContext, shop: RoundTerms): Promise<Proposal> {
  const { services } = loop;
  const file = generationFiles(services.project.home, shop.id).rounds;
  let rounds = (await readStored(file, roundsSchema)) ?? NOT_BEGUN;
  while (!rounds.last) {
    rounds = await nextRound(loop, shop, rounds);
    const trials = await services.runner.ownedBy(shop.uid);
    const last = rounds.last || !isWorthAnother(loop, rounds, trials.length);
    rounds = { ...rounds, last };
    await writeJson(file, rounds);
  }

  const { overlay, won, tries, lost } = rounds;
  if (Object.keys(overlay).length === 0)
    return { kind: "no-candidate", text: "", reasons: [NO_CHANGE], ...lost, tries };
  const idea = clip(won.map((one) => one.idea).join("; "), 600);
  const text = won.map((one) => one.text).join(BETWEEN_PROPOSALS);
  const own = tryOf(shop.incumbent.targets, overlay, idea, services.host.redact);
  return { kind: "candidate", overlay, idea, text, tries: [...tries, own] };
}

async function nextRound(
  { services, corpus, train, promotions }: RunContext,
  shop: RoundTerms,
  rounds: Rounds,
): Promise<Rounds> {
  const { uid, proposer, incumbent: base } = shop;
  const round = rounds.done + 1;
  const targets = withOverlay(base.targets, rounds.overlay);
  const arm = rounds.won.length > 0 ? { ...shop.arm, name: "race", targets } : shop.arm;
  const notebook = [...shop.notebook, ...rounds.tries.map((one) => ({ ...one, generation: shop.id, stands: true }))];
  const bundle = await shop.stageEvidence(round, arm, notebook);
  // With no failure the aim is a lower cost. No race can rank such an edit, so it is combined with no other.
  const last = findingsOf(bundle).causes.length === 0;
  if (last && rounds.won.length > 0) return { ...rounds, last };

  const incumbent = { ...base, targets };
  const rules: Rules = {
    incumbent,
    limits: services.project.config.overlay,
    tasks: corpus,
    redact: services.host.redact,
    declined: turnedDown(promotions),
  };
  const whole = (overlay: Overlay): Overlay => overlayBetween(base.targets, withOverlay(targets, overlay));
  const proposal = await propose(services, {
    ...{ uid, round, incumbent, bundle, notebook, arm, train, proposer },
    async vet(edits) {
      const draft = await vetEdits(edits, rules);
      if (draft.problems.length > 0 || rounds.won.length === 0) return draft;
      // The limits are on what a generation changes, however many rounds it takes.
      return { ...draft, problems: (await vetEdits(whole(draft.overlay), { ...rules, incumbent: base })).problems };
    },
  });

  const { text } = proposal;
  const next = { ...rounds, done: round, tries: [...rounds.tries, ...proposal.tries] };
  if (proposal.kind === "candidate") {
    const won = [...rounds.won, { idea: proposal.idea, text }];
    return { ...next, idle: 0, last, overlay: whole(proposal.overlay), won };
  }
  const reasons = [...new Set([...(rounds.lost?.reasons ?? []), ...proposal.reasons])];
  const proposerFailed = proposal.proposerFailed && rounds.lost?.proposerFailed !== false;
  return { ...next, idle: rounds.idle + 1, lost: { text, reasons, proposerFailed } };
}

function isWorthAnother({ services, holdout }: RunContext, { done, idle, won }: Rounds, spent: number): boolean {
  if (done >= racePlanOf(services.project.config).rounds || idle >= PATIENCE) return false;
  // A candidate in hand is worth more than a better one that the budget cannot test.
  return won.length === 0 || services.ledger.affords(Math.ceil(spent / done) + holdout.length);
}
