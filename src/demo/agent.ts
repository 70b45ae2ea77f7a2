import type { Random } from "../domain/random.ts";
import type { Conversation, Move } from "./conversation.ts";

/** How often it overlooks a rule that it has read. */
const SLIP = 0.015;

const MONTHS = "January February March April May June July August September October November December".split(" ");
const DATE = new RegExp(`(\\d{1,2}) (${MONTHS.join("|")}) (\\d{4})`);

/** The kinds of rule that it understands. Each takes its form from the example that the skill's line gives. */
const RULES: { about: RegExp; apply(entry: string, example: string): string }[] = [
  {
    about: /ticket/i,
    apply: (entry, example) => entry.replace(/\(ticket (\d+)\)/, (_all, id) => example.replace(/\d+/, id)),
  },
  {
    about: /breaking/i,
    apply: (entry, example) => entry.replace(/^(.*) This breaks .*$/, (_all, change) => `${example} ${change}`),
  },
  {
    about: /\bdates?\b/i,
    apply: (entry, example) =>
      entry.replace(DATE, (_all, day: string, month: string, year: string) => {
        const numbers = [year, String(MONTHS.indexOf(month) + 1).padStart(2, "0"), day.padStart(2, "0")];
        return (/^\d{4}/.test(example) ? numbers : numbers.reverse()).join(/\D/.exec(example)?.[0] ?? "");
      }),
  },
  { about: /\bbullet\b/i, apply: (entry, example) => `${example} ${entry}` },
];

/** Loads the skill whose description fits, writes the changelog entry as that skill says, and stops. */
export function actAsAgent({ system, prompt, results }: Conversation, random: Random): Move {
  const skill = /^- ([\w-]+): .*changelog/im.exec(system)?.[1];
  if (skill && results.length === 0) return { tool: "load_skill", input: { name: skill } };
  if (results.length > (skill ? 1 : 0)) return { text: "The entry is in CHANGELOG.md." };

  const lines = `${system}\n${results[0] ?? ""}`.split("\n").reverse();
  let entry = prompt.slice(prompt.indexOf(":") + 1).trim();
  for (const { about, apply } of RULES) {
    const example = lines.flatMap((line) => (about.test(line) && /`([^`]+)`/.exec(line)?.[1]) || [])[0];
    if (example && random() >= SLIP) entry = apply(entry, example.trim());
  }
  return { tool: "write_file", input: { path: "CHANGELOG.md", content: `# Unreleased\n\n${entry}\n` } };
}
