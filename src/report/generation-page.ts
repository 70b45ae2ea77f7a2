import { describeChange } from "../domain/bench.ts";
import type { AgentStamp } from "../domain/generation.ts";
import { isMeasured } from "../domain/record.ts";
import { describeMeans, describeSample } from "../domain/size.ts";
import { type Finished, stepsIn } from "../domain/test-steps.ts";
import { isScored, type ScoredTrial } from "../domain/trial.ts";
import { clip, plural, some } from "../domain/words.ts";
import { courseOf } from "./course.ts";
import { endingOf, wordsFor } from "./ending.ts";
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
  prose,
  scroller,
  table,
  verbatim,
} from "./page/html.ts";
import { type Embedding, type ShownPair, type ShownTrials, trialSections } from "./page/trials.ts";
import { describeEditStanding } from "./standing.ts";
import type { GenerationLink, Subject } from "./subject.ts";
import * as words from "./words.ts";

const MOST_PROPOSAL_CHARACTERS = 40_000;
const MOST_EDIT_CHARACTERS = 20_000;
const MOST_FLAGS = 200;

/** A generation's report.html. Unlike the summary, it may name tasks. */
export async function generationPage(subject: Subject, proposal: string, embedding: Embedding): Promise<string> {
  const { generation, record } = subject;
  const top = firstScreen({
    tone: wordsFor(endingOf(generation)).tone,
    sentence: words.headline(subject),
    warnings: words.warningsOf(subject),
    change: changeOf(subject),
    facts: [nextOf(subject), sizeOf(subject), costOf(subject)],
    why: [list(reasonsOf(subject)), subject.verdict && note(words.HOW_IT_WAS_TESTED)],
  });
  return documentOf({
    title: `Generation ${generation.id}, ${words.dayOf(record.createdAt)}`,
    lineage: `../index.html#generation-${generation.id}`,
    top,
    sections: [
      { id: "edits", title: "Edits", body: editsOf(subject) },
      { id: "evidence", title: "Evidence", body: evidenceOf(subject) },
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

const linkTo = ({ id, href }: GenerationLink): Markup => html`<a href="${href}">generation ${id}</a>`;

function reasonsOf({ generation: { edit, candidate }, record, verdict }: Subject): Content[] {
  // A test can follow an edit that was dropped, and the proposal below is then no part of what it measured.
  const isLeftOut = edit && candidate && edit.screening?.fate !== "kept";
  const ownFate = isLeftOut ? ["This generation's own proposal was not staged, and is no part of the change."] : [];
  // A promotion's first reason is the headline.
  const found =
    verdict?.decision === "promote" ? [...verdict.reasons.slice(1), ...words.describeGaps(verdict)] : record.reasons;
  return [...ownFate, ...found];
}

function changeOf(subject: Subject): Content {
  const { generation, diff, ownDiff, carried, parents, flags, edits } = subject;
  if (!diff) return false;
  const more = flags.length > MOST_FLAGS && note(`And ${flags.length - MOST_FLAGS} more.`);
  const own = html`<details><summary>Show only this generation's part</summary>
    ${diffView("This generation's part", ownDiff)}</details>`;
  const idea =
    edits.length > 1
      ? html`<a href="#edits">${edits.length} edits, each with its reason</a>`
      : (generation.candidate?.idea ?? edits[0]?.title);
  return html`<h2>The change</h2>
    <p class="idea">${idea}</p>
    ${diffView("The change", diff)}
    ${carried.length > 0 && [note(words.describeCarried(subject)), own]}
    ${parents.length > 0 && note(["It builds on ", parents.map((parent, at) => [at > 0 && " and ", linkTo(parent)]), "."])}
    ${flags.length > 0 && html`<div class="warning"><b>For review</b>${scroller("For review", [list(flags.slice(0, MOST_FLAGS)), more])}</div>`}`;
}

const commandView = (command: string): Markup => html`<code class="command">${command}</code>`;

function nextOf(subject: Subject): Markup {
  const { standing, commands, generation, edits } = subject;
  const { status, steps } = words.nextStepsOf(subject);
  const own = !generation.candidate && edits[0]?.standing;
  return fact("What to do next", prose(status), [
    standing?.state === "blocked" && html`<p class="term">${standing.reason}</p>`,
    commands.apply && commandView(commands.apply),
    steps.map((step) => html`<p class="term">${prose(step)}</p>`),
    own &&
      own.state === "promoted" &&
      note(["See ", linkTo({ id: own.generation, href: `../${own.generation}/report.html` }), "."]),
    note(prose(words.describeWriting())),
  ]);
}

function sizeOf({ size, commands: { measure }, sampleTrials }: Subject): Content {
  const title = "How large is the difference?";
  if (!size)
    return measure && fact(title, "Not measured yet", [note(words.offerOfSample(sampleTrials)), commandView(measure)]);
  const measures = size.measures.map(
    (one) => html`<div class="value">${describeMeans(one)}</div>
      <p class="term">The difference is ${describeChange(one)}.</p>`,
  );
  const bench = html`<a href="../../evidence/benches/${size.bench}/report.html">bench ${size.bench}</a>`;
  return fact(title, false, [measures, note([describeSample(size), " See ", bench, "."])]);
}

const costOf = ({ generation }: Subject): Markup =>
  fact("Cost of this generation", words.describeSpent(generation.outcome.spent));

function evidenceOf({ record }: Subject): Content {
  if (!isMeasured(record)) return false;
  const terms = [`The agent was ${describeAgent(record.test.agent)}.`, record.campaign];
  return html`<div class="charts"><div>${terms.map((text) => html`<p class="term">${text}</p>`)}</div>${courseOf(record)}</div>`;
}

function editsOf({ generation, edits }: Subject): Content {
  const views = edits.map((edit) => {
    const { id, title, rationale, evidence, diff, standing } = edit;
    return html`<article class="edit"><h3>${title}</h3>
      <dl>
        ${rationale && html`<dt>Why</dt><dd class="said">${rationale}</dd>`}
        <dt>Evidence</dt><dd>${evidence}</dd>
        ${standing && standing.state !== "promoted" && html`<dt>Now</dt><dd>It ${prose(describeEditStanding(standing))}.</dd>`}
        ${id !== generation.id && html`<dt>From</dt><dd>${linkTo(edit)}</dd>`}
      </dl>
      ${edits.length > 1 && diff && html`<details><summary>Show its lines</summary>${diffView(`Edit ${id}`, diff, MOST_EDIT_CHARACTERS)}</details>`}
    </article>`;
  });
  return views.length > 0 && [note(words.EDITS_NOTE), views];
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

function trialsOf({ generation, lines }: Subject): ShownTrials {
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
    .map((trial, at): ShownPair => ({ label: `Early trial ${at + 1}`, column: "candidate alone", trial }));
  const faults = lines.flatMap(({ result }) =>
    result?.outcome.kind === "fault" ? clip(result.outcome.message, 300) : [],
  );
  const late = steps.uncounted + paired.length - (generation.outcome.verdict?.pairs ?? 0);
  const pairs = [...paired, ...scouts];
  return {
    baseline: "incumbent",
    columns: [...new Set(pairs.map(({ column }) => column))],
    pairs,
    notes: [
      late > 0 && note(`The verdict leaves out ${plural(late, "pair")} that had started before the test ended.`),
      faults.length > 0 &&
        note(
          `${plural(faults.length, "trial")} ended in a fault, such as an outage, and got no score: ${some([...new Set(faults)], 3)}`,
        ),
    ],
    command: `evolve report ${generation.id}`,
  };
}
