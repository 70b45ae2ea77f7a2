import { type Try, tryOf } from "../domain/generation.ts";
import { diffOf, gistOf, type Overlay } from "../domain/overlay.ts";
import { MOST_CANDIDATES, racePlanOf } from "../domain/race.ts";
import type { TrialServices } from "../runner/services.ts";
import { findingsOf } from "../store/bundles.ts";
import { ideaOf } from "./answer.ts";
import { askForEdit, type EditRequest, type ProposedEdit, wasRejected } from "./ask.ts";
import { race } from "./race.ts";
import { pickTeam } from "./team.ts";
import { type Course, lossOf, openTrack } from "./track.ts";

export interface RoundRequest extends Omit<EditRequest, "owner" | "name">, Course {
  /** From 1. After the first, `incumbent` holds the edits that won the earlier rounds. */
  round: number;
}

type Offer = ProposedEdit & { size: number };

/** `text` is for the reviewer, and `tries` for the notebook. `proposerFailed`: it finished no proposal. */
export type Proposal = { text: string; tries: Try[] } & (
  | { kind: "candidate"; overlay: Overlay; idea: string }
  | { kind: "no-candidate"; reasons: string[]; proposerFailed?: boolean }
);

/** One round: has the proposer write one candidate or several, and gives the best. Its `tries` are those that lost. */
export async function propose(services: TrialServices, request: RoundRequest): Promise<Proposal> {
  const { targets } = request.incumbent;
  const assignments = assignmentsOf(services, request);
  services.onEvent({ type: "stage", name: "proposal", trials: assignments.length });
  const offers = await Promise.all(
    assignments.map(async (assignment) => {
      const edit = await askForEdit(services, { ...request, owner: request.uid, ...assignment });
      return { ...edit, size: diffOf(targets, edit.overlay).length };
    }),
  );

  const valid = offers.filter(({ setback }) => !setback);
  const runners = [...new Map(valid.map((offer) => [gistOf(targets, offer.overlay), offer])).values()];
  const { team, spare } = await bestOf(services, request, runners);

  const losers = [...offers.filter(({ setback }) => setback), ...runners].filter(
    (offer) => !team?.members.includes(offer),
  );
  const fateOf = (offer: Offer) =>
    spare.includes(offer)
      ? { setback: "It helped in the race, and was left out of the candidate.", spare: true as const }
      : { setback: offer.setback ?? "It did not win the race on train tasks." };
  const tries = losers
    .filter(({ overlay }) => Object.keys(overlay).length > 0)
    .map((one) => ({ ...tryOf(targets, one.overlay, ideaOf(one.text), services.host.redact), ...fateOf(one) }));
  const text = (team?.members ?? offers).map((offer) => offer.text.trim()).join(BETWEEN_PROPOSALS);
  if (!team) {
    const reasons = [...new Set(losers.map((one) => fateOf(one).setback))];
    return { kind: "no-candidate", reasons, proposerFailed: offers.every(({ unfinished }) => unfinished), text, tries };
  }

  const idea = team.members.map((member) => ideaOf(member.text)).join("; ");
  return { kind: "candidate", overlay: team.overlay, idea, text, tries };
}

export const BETWEEN_PROPOSALS = "\n\n---\n\n";

/** Deals the causes out in turn. A lone proposer chooses among them itself. */
function assignmentsOf(services: TrialServices, { bundle, notebook, round }: RoundRequest) {
  const { fewest, most } = racePlanOf(services.project.config).candidates;
  const { causes } = findingsOf(bundle);
  // With no failure, nothing can rank proposals, so only one could be used.
  const count = causes.length === 0 ? 1 : Math.max(fewest, Math.min(most, causes.length));
  return Array.from({ length: count }, (_assignment, at) => {
    const name = `propose-${(round - 1) * MOST_CANDIDATES + at}`;
    if (count === 1) return { name };
    const tasks = causes[at % causes.length]?.tasks ?? [];
    // Each try leads with other tasks, so that it can come to another idea even at temperature 0.
    const first = (notebook.filter(wasRejected).length + Math.floor(at / causes.length)) % tasks.length;
    return { name, cause: (at % causes.length) + 1, focus: [...tasks.slice(first), ...tasks.slice(0, first)] };
  });
}

async function bestOf(
  services: TrialServices,
  request: RoundRequest,
  runners: Offer[],
): ReturnType<typeof pickTeam<Offer>> {
  const [first] = runners;
  if (!first) return { spare: [] };
  const { rounds, tasks } = racePlanOf(services.project.config);
  const unopposed = { team: { overlay: first.overlay, members: [first] }, spare: [] };
  if (runners.length === 1 && rounds === 1) return unopposed;
  services.onEvent({ type: "stage", name: "race" });
  const track = await openTrack(services, request, request.notebook.length);
  // With no failure to fix, the aim is a lower cost. A few trials cannot rank that, but they show a rule that was cut.
  if (track.failing.length === 0) {
    const slack = services.project.config.gate.margin * track.passing.length;
    return (await lossOf(first.overlay, track, (loss) => loss > slack)) > slack ? { spare: [] } : unopposed;
  }
  const allows = async (overlay: Overlay) => (await request.vet(overlay)).problems.length === 0;
  return pickTeam(track, await race(track, runners, tasks), { targets: request.incumbent.targets, allows });
}
