import { pathToFileURL } from "node:url";
import { execaSync } from "execa";
import { chromium } from "playwright-core";
import puppeteer from "puppeteer-core";
import { expect, onTestFinished } from "vitest";
import { scratch } from "../support/scratch.ts";

export const PHONE = { viewport: { width: 390, height: 844 } };

/** The path of a browser from Debian, which is installed if it is missing. */
function installed(program) {
  execaSync("sh", ["scripts/system-packages.sh", `${program}:${program}`]);
  return { executablePath: execaSync("sh", ["-c", `command -v ${program}`]).stdout, env: { PATH: process.env.PATH } };
}

export const launchChromium = () => chromium.launch(installed("chromium"));

/** Playwright cannot drive a stock Firefox ESR, so this gives a page of Puppeteer's. */
export async function openInFirefox(file, { viewport }) {
  const { executablePath, env } = installed("firefox-esr");
  const browser = await puppeteer.launch({ browser: "firefox", executablePath, env: { ...env, HOME: scratch() } });
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  await page.setViewport(viewport);
  await page.goto(pathToFileURL(file).href);
  return page;
}

/** Opens a report, and fails the test if the page asks for anything else, complains or opens a dialog. */
export async function openIn(browser, file, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 720 }, ...options });
  const url = pathToFileURL(file).href;
  const isPage = (request) => request.url().startsWith("file:") && request.isNavigationRequest();
  const surprises = [];
  page.on("request", (request) => !isPage(request) && surprises.push(request.url()));
  page.on("console", (message) => surprises.push(message.text()));
  page.on("dialog", (dialog) => surprises.push(dialog.message()) && dialog.dismiss());
  onTestFinished(async () => {
    await page.close();
    expect(surprises).toEqual([]);
  });
  await page.goto(url);
  return Object.assign(page, { surprises });
}

/** Whether the page, or any box in it, scrolls sideways. */
export const overflows = (page, boxes = "html") =>
  page.$$eval(boxes, (all) => all.some((box) => box.scrollWidth > box.clientWidth));

/** How far each part of the open pair's second trial starts below that of its first. */
export const gapsInPair = (page) =>
  page.$eval(".pair:target", (pair) => {
    const [first, second] = [...pair.querySelectorAll(".side")].map((side) =>
      [...side.children].map((part) => part.getBoundingClientRect().top),
    );
    return first.map((top, at) => second[at] - top);
  });
