import { expect, test } from "vitest";
import { mergeOverlays } from "../../src/propose/merge.ts";
import { race } from "../../src/propose/race.ts";
import { pickTeam } from "../../src/propose/team.ts";

const targets = { "AGENTS.md": "# Rules\n" };
const runner = (line, claims = "") => ({
  overlay: { "AGENTS.md": `# Rules\n${line}\n` },
  claims: [...claims],
  size: line.length,
});

/** A text fixes the failing tasks whose letters it holds after a "+", and breaks the passing ones after a "-". */
function trackOf(failing, passing = "") {
  const ran = new Set();
  const tasksOf = (ids) => [...ids].map((id) => ({ id }));
  async function gains(entries, enough) {
    const all = [];
    for (const [{ "AGENTS.md": text }, { id }] of entries) {
      if (enough?.(all)) break;
      ran.add(`${text.slice(8).trim()} ${id}`);
      const has = (sign) => new RegExp(`\\${sign}\\w*${id}`).test(text);
      all.push(failing.includes(id) ? Number(has("+")) : -Number(has("-")));
    }
    return all;
  }
  return { failing: tasksOf(failing), passing: tasksOf(passing), gains, ran };
}

const teamOf = async (track, runners, allows = async () => true) =>
  (await pickTeam(track, await race(track, runners, 4), { targets, allows })).team?.overlay["AGENTS.md"].slice(8);

test("a runner with no rival stops at its first fix, and useless rivals after half the heats", async () => {
  const track = trackOf("abcdefgh");
  const finishers = await race(track, [runner("+abcd", "abcd"), runner("no", "efgh"), runner("nix", "efgh")], 4);
  expect(finishers.map(({ gains }) => gains)).toEqual([[1]]);
  expect([...track.ran]).toEqual(["+abcd a", "no e", "nix e", "no f", "nix f"]);
});

test("rivals race until one leads by two, and the shorter wins a tie", async () => {
  const track = trackOf("abcdef");
  expect(await race(track, [runner("+a"), runner("+abcd")], 4)).toMatchObject([{ gains: [1, 1, 1] }]);
  expect(await teamOf(track, [runner("+abcd, said at length"), runner("+abcd")])).toBe("+abcd\n");
});

test("edits that fix different tasks are combined, if the rules for an overlay allow it", async () => {
  const runners = [runner("+c", "c"), runner("+ab", "ab")];
  expect(await teamOf(trackOf("abc", "x"), runners)).toBe("+ab\n+c\n");
  expect(await teamOf(trackOf("abc", "x"), runners, async () => false)).toBe("+ab\n");
});

test("a combination that breaks more than it adds gives way to the best alone", async () => {
  expect(await teamOf(trackOf("abc", "xyz"), [runner("+c -xy", "c"), runner("+ab", "ab")])).toBe("+ab\n");
});

test("an edit that breaks as much as it fixes is dropped as soon as that is clear", async () => {
  const track = trackOf("a", "xyz");
  expect(await teamOf(track, [runner("+a -x")])).toBeUndefined();
  expect([...track.ran]).toEqual(["+a -x a", "+a -x x"]);
});

test("a combination that gains less than its best alone gives way too", async () => {
  const runners = [runner("+e -xyz", "e"), runner("+abcd", "abcd")];
  expect(await teamOf(trackOf("abcde", "xyz"), runners)).toBe("+abcd\n");
});

test("a harmful best does not sink the others, and one that was left out stays in play", async () => {
  const [harmful, good, twin] = [runner("+abc -uvwxyz", "abc"), runner("+de", "de"), runner("+de again", "de")];
  const track = trackOf("abcde", "uvwxyz");
  const picked = await pickTeam(track, await race(track, [harmful, good, twin], 4), {
    targets,
    allows: async () => true,
  });
  expect(picked).toEqual({ team: { overlay: good.overlay, members: [good] }, spare: [twin] });
});

test.each(["Do it.", "Do it.\n\n", "One.\r\nDo it."])("two additions to %j are merged", (base) => {
  const end = base.includes("\r") ? "\r\n" : "\n";
  const adding = (...lines) => ({ file: base + (base.endsWith("\n") ? "" : end) + lines.join(end) + end });
  expect(mergeOverlays({ file: base }, adding("A"), adding("B"))).toEqual(adding("A", "B"));
});
