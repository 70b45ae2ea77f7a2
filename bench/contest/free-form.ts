import type { Problem } from "./corpora.ts";

// No two problems of a corpus share a time, or a surname and a date, so no answer can be looked up from another.
// The model cannot know the house rules, and only the checks' feedback shows them.

const cycle = (words: string) => {
  const list = words.split(", ");
  return (at: number): string => list[at % list.length] ?? "";
};
const twoDigits = (value: number): string => `${value}`.padStart(2, "0");

const action = cycle("restart, upgrade, move");
const service = cycle("wiki, database, firewall, proxy, calendar, printer, website, router, scheduler, forum");
const weekday = cycle("Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday");

/** Any wording passes that names the service, opens with "NOTICE:", has a short weekday and a 24-hour time, and no "we". */
export function notice(at: number): Problem {
  const [hour, minute] = [1 + (at % 11), twoDigits(5 * (at % 12))];
  return {
    prompt: `We will ${action(at)} the ${service(at)} on ${weekday(at)} at ${hour}:${minute} pm.`,
    checks: [
      { matches: `(?i)${service(at)}`, disqualifying: true },
      { matches: "^NOTICE:" },
      { matches: `\\b${weekday(at).slice(0, 3)}\\b` },
      { contains: `${hour + 12}:${minute}` },
      { notMatches: "\\b[Ww]e\\b" },
    ],
  };
}

const firstName = cycle("Maria, Tom, Aisha, Peter, Yuki, Omar, Nina, Carl, Rosa");
const surname = cycle(
  "Lopez, Baker, Khan, Novak, Sato, Weber, Rossi, Young, Chen, Silva, Meyer, Patel, Brown, Berg, Costa, Kim, Walsh",
);
const goods = cycle("lamps, chairs, cables, mugs, towels, desks, pens, boxes, clocks, rugs, plates");
const month = cycle("January, February, March, April, May, June, July, August, September, October, November, December");

/** The house format is `LOPEZ | 3x lamps | 05.03.`. Each of its three fields earns a quarter, and so does the whole. */
export function order(at: number): Problem {
  const [count, day] = [2 + (at % 13), 1 + ((5 * at) % 28)];
  const fields = [
    surname(at).toUpperCase(),
    `${count}x ${goods(at)}`,
    `${twoDigits(day)}.${twoDigits(1 + (at % 12))}.`,
  ];
  return {
    prompt: `${firstName(at)} ${surname(at)} ordered ${count} ${goods(at)} on ${month(at)} ${day}.`,
    checks: [{ answer: fields.join(" | ") }, ...fields.map((contains) => ({ contains }))],
  };
}
