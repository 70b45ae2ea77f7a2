import type { AgentStamp } from "../domain/generation.ts";
import { isMeasured } from "../domain/record.ts";
import { type Finished, stepsIn } from "../domain/test-steps.ts";
import { isScored, type ScoredTrial } from "../domain/trial.ts";
import { clip, plural, points, some } from "../domain/words.ts";
import { courseOf } from "./course.ts";
import { intervalRows } from "./page/chart.ts";
import {
  type Content,
  diffView,
  documentOf,
  fact,
  firstScreen,
  html,
  list,
  type Markup,
  note,
  scroller,
  table,
  verbatim,
} from "./page/html.ts";
import { type Embedding, type ShownPair, type ShownTrials, trialSections } from "./page/trials.ts";
import type { Subject } from "./subject.ts";
import * as words from "./words.ts";
import { describeGaps } from "./words.ts";

const MOST_PROPOSAL_CHARACTERS = 40_000;
const MOST_FLAGS = 200;

/** A generation's report.html. Unlike the summary, it may name tasks. */
export async function generationPage(subject: Subject, proposal: string, embedding: Embedding): Promise<string> {
  const { generation, record } = subject;
  const gaps = record.verdict?.decision === "promote" ? describeGaps(record.verdict) : [];
  // A test can follow an edit that was dropped, and the proposal below is then no part of what it measured.
  const { edit, candidate } = generation;
  const isLeftOut = edit && candidate && edit.screening?.fate !== "kept";
  const ownFate = isLeftOut ? ["This generation's own proposal was not staged, and is no part of the change."] : [];
  const top = firstScreen({
    tone: words.standingOf(generation).tone,
    sentence: words.headline(subject),
    warnings: words.warningsOf(subject),
    change: [
      changeOf(subject),
      html`<h2>Why</h2>`,
      list([...ownFate, ...record.reasons, ...gaps, record.campaign ?? []].flat()),
    ],
    facts: [gainOf(subject), costOf(subject), applyOf(subject)],
  });
  return documentOf({
    title: `Generation ${generation.id}, ${words.dayOf(record.createdAt)}`,
    top,
    sections: [
      { id: "edits", title: "Edits", body: record.verdict && editsOf(subject) },
      { id: "evidence", title: "Evidence", body: isMeasured(record) && courseOf(record) },
      { id: "rules", title: "House rules", body: rulesOf(subject) },
      ...(await trialSections(trialsOf(subject), embedding)),
      {
        id: "proposal",
        title: "Proposal",
        body: proposal !== "" && [
          record.proposer &&
            note(`Written by ${describeAgent(record.proposer)}. Its claims are its own, and untested.`),
          scroller("The proposal", verbatim(proposal, MOST_PROPOSAL_CHARACTERS)),
        ],
      },
    ],
  });
}

const describeAgent = ({ spec }: AgentStamp): string => `${spec.model} (${spec.kind})`;

function changeOf(subject: Subject): Content {
  const { generation, record, diff, ownDiff, carried, flags } = subject;
  if (!diff) return false;
  const more = flags.length > MOST_FLAGS && note(`And ${flags.length - MOST_FLAGS} more.`);
  const own = html`<details><summary>Show only this generation's part</summary>
    ${diffView("This generation's part", ownDiff)}</details>`;
  const parents = record.ancestors.map((ancestor) => ancestor.generation);
  return html`<h2>The change</h2>
    <p class="idea">${generation.candidate?.idea ?? subject.edits[0]?.title}</p>
    ${diffView("The change", diff)}
    ${carried.length > 0 && [note(words.describeCarried(subject)), own]}
    ${carried.length === 0 && parents.length > 0 && note(`It was tested on top of generation ${parents.join(" and ")}.`)}
    ${flags.length > 0 && html`<div class="warning"><b>For review</b>${scroller("For review", [list(flags.slice(0, MOST_FLAGS)), more])}</div>`}`;
}

function gainOf({ record: { verdict, test } }: Subject): Content {
  if (!verdict || !test) return false;
  const { gain, gainBeyondTasks } = verdict;
  if (!gain) return fact("Gain", "Not measured", note("The test ended before its first pair."));
  const rows = [
    { label: "These tasks", gain },
    ...(gainBeyondTasks ? [{ label: "Work like them", gain: gainBeyondTasks }] : []),
  ];
  const level = words.percent(1 - test.setup.policy.alpha);
  const basis = `${level} intervals, for ${describeAgent(test.agent)}.`;
  return fact("Gain in mean score, out of 100", `${points(gain.estimate)} points`, [
    intervalRows(rows),
    note([basis, " ", words.describeEarlyStop(verdict)]),
  ]);
}

function costOf({ generation, record }: Subject): Markup {
  const ratio = words.describeCostRatio(record);
  const spent = words.describeSpent(generation.outcome.spent);
  return fact("Cost of this generation", spent, ratio && note(`A trial of the candidate costs ${ratio}.`));
}

function applyOf({ expiresAt, command, fate, record }: Subject): Content {
  if (!record.verdict) return false;
  const expiry = fact("Record expires", html`<time datetime="${expiresAt}">${words.dayOf(expiresAt)}</time>`);
  if (!command) {
    const isOpen = record.verdict.decision === "insufficient_evidence" && !record.verdict.closed;
    const why = fate ? `This promotion ${words.FATES[fate]}.` : isOpen && "The next run resumes this test.";
    return [expiry, fact("Apply", "Nothing to apply", note(why))];
  }
  const hint = html`Run it in the project's folder. <code>evolve rollback</code> undoes it.`;
  return [expiry, fact("Apply", html`<code class="command">${command}</code>`, note(hint))];
}

function editsOf({ edits }: Subject): Content {
  const rows = edits.map(
    ({ id, title, evidence }) => html`<tr><th scope="row">${id}</th><td>${title}</td><td>${evidence}</td></tr>`,
  );
  return rows.length > 0 && [note(words.EDITS_NOTE), table("The edits", ["generation", "edit", "its screen"], rows)];
}

function rulesOf({ rules }: Subject): Content {
  const rows = rules.map(
    ({ name, incumbent, candidate }) =>
      html`<tr><th scope="row">${name}</th><td>${incumbent}</td><td>${candidate}</td></tr>`,
  );
  return (
    rows.length > 0 && [note(words.RULES_NOTE), table("House rules by arm", ["rule", "incumbent", "candidate"], rows)]
  );
}

function trialsOf({ generation, record, lines }: Subject): ShownTrials {
  const steps = stepsIn(lines);
  const scored = ({ result }: Finished): ScoredTrial[] => (result && isScored(result) ? [result] : []);
  const paired = steps.pairs.flatMap(({ incumbent, candidate }, at): ShownPair[] =>
    scored(candidate).map((trial) => ({
      label: `Pair ${at + 1}`,
      column: "candidate",
      base: scored(incumbent)[0],
      trial,
    })),
  );
  const scouts = steps.scouts
    .flatMap(scored)
    .map(
      (trial, at): ShownPair => ({ label: `Scouting trial ${at + 1}`, column: "candidate alone (scouting)", trial }),
    );
  const faults = lines.flatMap(({ result }) =>
    result?.outcome.kind === "fault" ? clip(result.outcome.message, 300) : [],
  );
  const late = paired.length - (record.verdict?.pairs ?? 0);
  const pairs = [...paired, ...scouts];
  return {
    baseline: "incumbent",
    columns: [...new Set(pairs.map(({ column }) => column))],
    pairs,
    notes: [
      paired.length > 0 && note("The grid also holds any pairs that guards asked for, which are no part of the gain."),
      late > 0 && note(`The verdict leaves out ${plural(late, "pair")} that had been started ahead of it.`),
      faults.length > 0 &&
        note(`${plural(faults.length, "trial")} ended in a fault, and in no score: ${some([...new Set(faults)], 3)}`),
    ],
    command: `evolve report ${generation.id}`,
  };
}
