import { statSync } from "node:fs";
import { createServer } from "node:http";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { writeBenchReport } from "../../src/bench/output.ts";
import { benchFiles } from "../../src/store/benches.ts";
import { analysed } from "../bench/measured.ts";
import { gapsInPair, launchChromium, openIn, openInFirefox, overflows, PHONE } from "../report/browser.ts";
import { enlargeTest, longTranscript, writeYear } from "../report/large.ts";
import { OBEDIENT, project, shell } from "../support/project.ts";
import { scratch } from "../support/scratch.ts";

let browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser?.close());

const open = (file, options) => openIn(browser, file, { offline: true, ...options });

/** A server that counts its visitors. */
async function lure() {
  const visits = [];
  const server = createServer((request, response) => visits.push(request.url) && response.end());
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  return { visits, url: `http://127.0.0.1:${server.address().port}` };
}

async function tabTo(page, selector) {
  for (let presses = 0; presses < 60; presses++) {
    await page.keyboard.press("Tab");
    if (await page.evaluate((wanted) => document.activeElement.matches(wanted), selector)) return;
  }
  throw new Error(`The keyboard does not reach ${selector}.`);
}

/** The lowest WCAG contrast of any visible text, and the page's own luminance. */
const coloursOf = (page) =>
  page.evaluate(() => {
    const luminance = (colour) => {
      const [r, g, b] = colour.match(/[\d.]+/g).map((c) => (c <= 10 ? c / 3294.6 : ((c / 255 + 0.055) / 1.055) ** 2.4));
      return 0.2126 * r + 0.7152 * g + 0.0722 * b;
    };
    const behind = (element) => {
      const { backgroundColor } = getComputedStyle(element);
      return backgroundColor === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : luminance(backgroundColor);
    };
    const contrasts = [...document.querySelectorAll("body *")]
      .filter((element) => element.checkVisibility() && element.textContent.trim())
      .map((element) => [luminance(getComputedStyle(element).color) + 0.05, behind(element) + 0.05])
      .map(([text, ground]) => Math.max(text / ground, ground / text));
    return { ground: behind(document.body), contrast: Math.min(...contrasts) };
  });

test("hostile text in transcripts, patches, checks, the proposal and the diff stays text", async () => {
  const { url, visits } = await lure();
  const hostile = [
    `"'></span></pre></style></title><script>alert(1);fetch("${url}/script")</script>`,
    `<img src="${url}/image" onerror="alert(2)"><svg onload="alert(3)"><iframe src="${url}/frame"></iframe>`,
    `<meta http-equiv="refresh" content="0;url=${url}/away"><a href="javascript:alert(4)">click</a><!-- &lt;`,
  ].join(" ");
  const say = `cat <<'END' | tee -a "$file"\n${hostile}\nEND\n`;
  const noise = String.raw`printf 'a\342\200\256b \033[31m '; head -c 2000 /dev/zero | tr '\0' W`;
  // The train task's patch lacks the text, since a proposer may not copy from a patch.
  const quiet = { prompt: "alpha\n", split: "train", workspace: { quiet: "" }, checks: [{ run: "test -f done" }] };
  const { json } = project({
    train: 0,
    files: { "corpora/main/taught/task.yaml": JSON.stringify(quiet) },
    task: { checks: [{ name: hostile.slice(0, 80), run: "cat '<i>.txt'; test -f done" }] },
    config: {
      agent: shell(`${OBEDIENT}; test -f quiet && exit; file='<i>.txt'; ${say}${noise}`, "<u>model</u>"),
      proposer: shell(`echo alpha >> AGENTS.md; file=AGENTS.md; ${say}`),
    },
  });
  const { generations } = await json();
  const { report: bench } = await json(
    "bench",
    "--overlay",
    "generations/0001/overlay",
    "--runs",
    "1",
    "--split",
    "holdout",
  );
  const { lineage } = await json("report");

  for (const file of [generations[0].report, bench, lineage]) {
    const page = await open(file, { offline: false });
    expect(await page.locator("body :is(script, img, iframe, meta, style, i, u, [onload], [onerror])").count()).toBe(0);
    const links = await page.locator("a").evaluateAll((all) => all.map((link) => link.getAttribute("href")));
    expect(links.filter((link) => !/^((\.\.\/index\.html)?#[\w-]+|(\.\.\/)?\d+\/report\.html)$/.test(link))).toEqual(
      [],
    );
    expect(await page.locator("main").innerText()).toContain(hostile.slice(0, 60));
    expect(await overflows(page)).toBe(false);
    if (file === lineage) continue;
    for (const place of [".change .diff", ".side .diff", ".side .scroller:has(.event)"]) {
      expect(await page.locator(place).first().innerText()).toContain(hostile);
    }
    expect(await page.locator(".side").first().innerText()).toContain("a\\u202eb \\u001b[31m");
  }

  // The policy would hold even if the escaping did not.
  const page = await open(generations[0].report, { offline: false });
  await page.evaluate((markup) => document.body.insertAdjacentHTML("beforeend", markup), `<img src="${url}/image">`);
  await expect.poll(() => page.surprises.join(), { timeout: 30_000 }).toMatch(/Content Security Policy/);
  await page.close();
  page.surprises.length = 0;
  expect(visits).toEqual([]);
});

test("a promotion is decided from the first screen, in light and dark, and by keyboard", async () => {
  const { json } = project({ words: ["alpha", "#"], train: 0 });
  const [{ report }] = (await json("--overlay", "overlays/good")).generations;
  const page = await open(report);
  const shown = [
    ["h1", /^Promoted\. The change is better, with 95% confidence: \d+ wins, 0 losses/],
    [".change .added", /^\+alpha/],
    [".value:has-text('trials')", /\d+ trials, dollars unknown/],
    [".term:has-text('expires')", /expires on \d{4}-\d\d-\d\d/],
    [".command:has-text('bench')", /^evolve bench --generation 0001$/],
    [".command:has-text('apply')", /^evolve apply generations\/0001\/promotion.json$/],
  ];
  for (const [selector, text] of shown) {
    const { y, height } = await page.locator(selector).boundingBox();
    expect([await page.locator(selector).innerText(), y + height < 720]).toEqual([expect.stringMatching(text), true]);
  }
  expect(await page.locator("#evidence figcaption").first().innerText()).toMatch(
    /^100% of what a promotion needs, after \d+ scored trials/,
  );

  const light = await coloursOf(page);
  await page.emulateMedia({ colorScheme: "dark" });
  const dark = await coloursOf(page);
  expect([light.ground > 0.9, dark.ground < 0.05]).toEqual([true, true]);
  expect(Math.min(light.contrast, dark.contrast)).toBeGreaterThan(4.5);

  const rows = () => page.locator("#tasks tbody tr:visible").count();
  const before = await rows();
  await tabTo(page, ".filter input");
  await page.keyboard.press("Space");
  expect(await rows()).toBeLessThan(before);
  await page.keyboard.press("Space");
  await tabTo(page, ".mark.tied");
  const task = await page.locator("tr:has(:focus) th").innerText();
  await page.keyboard.press("Enter");
  const pair = page.locator(".pair:visible");
  await page.locator(".pair:target").waitFor();
  expect(await pair.locator("h3").innerText()).toMatch(new RegExp(`^${task} = candidate tied`));
  const [left, right] = await Promise.all([0, 1].map((side) => pair.locator(".side").nth(side).boundingBox()));
  expect([left.y, left.x + left.width < right.x]).toEqual([right.y, true]);
  const first = await pair.getAttribute("id");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await expect.poll(() => pair.getAttribute("id"), { timeout: 30_000 }).not.toBe(first);
});

test("at 390 px the diff, the grid and both trials of a pair are in view, in Chromium and Firefox", async () => {
  const [{ report }] = (await project({ config: { agent: shell(`${OBEDIENT}; seq 200`) } }).json()).generations;
  const { height } = PHONE.viewport;
  for (const page of [await open(report, PHONE), await openInFirefox(report, PHONE)]) {
    // The policy names the style sheet by its digest, and a browser that computed another would show a bare page.
    const { ground, contrast } = await coloursOf(page);
    expect([ground > 0.9, contrast > 4.5]).toEqual([true, true]);
    expect(await page.$eval(".change .added", (line) => line.getBoundingClientRect().bottom)).toBeLessThan(height);
    expect(await overflows(page, "html, #tasks .scroller")).toBe(false);

    await page.click(".mark[href='#pair-2']");
    await page.waitForSelector(".pair:target");
    const shown = await page.$$eval(".pair", (pairs) => pairs.flatMap((one) => (one.checkVisibility() ? one.id : [])));
    const [scores, ...parts] = await gapsInPair(page);
    expect([shown, scores, Math.max(...parts) < height / 2]).toEqual([["pair-2"], 0, true]);

    await page.goto(await page.$eval("header a:last-child", (link) => link.href));
    await page.waitForSelector("#generation-0001:target");
    expect(await overflows(page, "html, .scroller")).toBe(false);
  }
});

test("a test of 5,000 trials gives a bounded page that counts every pair and says what it cut", async () => {
  const own = project({ config: { budget: { trials: 20 } } });
  await own.json("--overlay", "overlays/good");
  expect((await enlargeTest(own)).trials).toBe(5000);
  const { report } = await own.json("report", "1", "--task", "task-7");
  expect(statSync(report).size).toBeLessThan(6e6);

  const page = await open(report);
  const cells = await page.locator("#tasks .marks small").allInnerTexts();
  const counted = cells.flatMap((text) => text.match(/\d+/g)).reduce((total, count) => total + Number(count), 0);
  const embedded = await page.locator(".mark").count();
  expect(counted + embedded).toBe(2500);
  expect(await page.locator("#pairs").innerText()).toContain(`transcripts of ${embedded} of 2,500 pairs`);
  expect(await page.locator("#evidence").innerText()).toContain("after 5,000 scored trials");
  expect(await page.locator(".pair:visible h3").innerText()).toMatch(/^task-7 /);
  await page.locator(".mark").last().click();
  const side = await page.locator(".pair:target .side").first().innerText();
  expect(side).toMatch(/first words[\s\S]*\d+ events left out[\s\S]*last words/);
});

test("a bench of 5,000 trials does too", async () => {
  const home = scratch();
  const artifacts = { transcript: await longTranscript(home) };
  const arms = { base: () => ({ artifacts }), worse: (task) => ({ artifacts, score: Number(task % 3 > 0) }) };
  await writeBenchReport(home, analysed(arms, { tasks: 250, runs: 10 }));
  const { report } = benchFiles(home, "0001");
  expect(statSync(report).size).toBeLessThan(6e6);

  const page = await open(report);
  expect(await page.locator("h1").innerText()).toMatch(/^Regression/);
  expect(await page.locator("#tasks tbody tr").count()).toBe(250);
  await page.locator(".mark.lost").nth(5).click();
  expect(await page.locator(".pair:target h4").allInnerTexts()).toEqual(["base scored 100%", "worse scored 0%"]);
});

test("the lineage of 365 generations needs no record, and plots only what fixed samples measured", async () => {
  const { home, json } = project();
  writeYear(home);
  const page = await open((await json("report")).lineage);
  expect(await page.locator("h1").innerText()).toBe("12 promotions in 365 generations.");
  expect(await page.locator(".totals").innerText()).toMatch(/18,250[\s\S]*\$36,?500/);
  expect(await page.locator(".chart").first().locator("circle").count()).toBe(2 * 6);
  expect(await page.locator("#generation-0365 a").getAttribute("href")).toBe("#generation-0360");
  await tabTo(page, ".filter input");
  await page.keyboard.press("Space");
  expect(await page.locator("tbody tr:visible").count()).toBe(12);
});
