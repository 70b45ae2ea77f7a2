import { cpSync, mkdirSync } from "node:fs";
import { basename, join } from "node:path";
import { execa } from "execa";
import { parse } from "yaml";
import { projectAt } from "./project.ts";
import { git, scratch } from "./scratch.ts";

/**
 * GitHub, for the repository in `repo`: a real remote, a stand-in for `gh`, and a runner for a workflow's steps.
 * `settings` holds values by their names in expressions, such as `secrets.X`. All of it lies in `folder`.
 */
export async function fakeGithub(repo, workflow, settings) {
  await execa("sh", ["scripts/system-packages.sh", "gpg:gnupg", "gpg-agent:gpg-agent", "jq:jq"]);
  const folder = scratch({ "hub/artifacts.json": "[]", "hub/pulls.json": "[]" });
  const [hub, origin] = [projectAt(join(folder, "hub")), join(folder, "origin.git")];
  cpSync(join(import.meta.dirname, "gh.sh"), join(hub.home, "gh"));
  git(folder, "clone", "-q", "--bare", repo, origin);
  const list = (name) => hub.readJson(`${name}.json`);
  const replace = (name, items) => hub.write({ [`${name}.json`]: JSON.stringify(items) });
  const job = parse(workflow).jobs.evolve;
  let runs = 0;

  function upload(file, run, fromFork = false) {
    cpSync(file, join(hub.home, `artifacts/${run}`, basename(file)));
    const workflow_run = { id: run, repository_id: 1, head_repository_id: fromFork ? 2 : 1 };
    const created_at = new Date(Date.UTC(2030, 0, run)).toISOString();
    replace("artifacts", [...list("artifacts"), { id: 1000 + run, created_at, expired: false, workflow_run }]);
  }

  /** `open(place)` gives what runs one step's script. Actions that set up a tool do nothing. */
  async function night(open, { uploadFails = false } = {}) {
    const run = ++runs;
    const place = Object.fromEntries(["work", "temp", "home"].map((name) => [name, join(folder, `${run}`, name)]));
    for (const path of Object.values(place)) mkdirSync(path, { recursive: true });
    git(place.work, "clone", "-q", origin, ".");
    const runStep = await open(place);
    const known = { "github.token": "workflow-token", "runner.temp": place.temp, ...settings };
    const fill = (text) =>
      text.replace(
        /\$\{\{ (.*?) \}\}/g,
        (_, names) => names.split(" || ").flatMap((name) => known[name] ?? [])[0] ?? "",
      );
    const runner = {
      HOME: place.home,
      RUNNER_TEMP: place.temp,
      GITHUB_STEP_SUMMARY: join(place.temp, "summary"),
      GITHUB_REPOSITORY: "team/shop",
      GITHUB_RUN_ID: `${run}`,
      GITHUB_RUN_ATTEMPT: "1",
    };
    const succeeded = new Set();
    const result = { log: "", failed: undefined, work: place.work };
    for (const step of job.steps) {
      const awaited = /always\(\) && steps\.(\w+)\.outcome == 'success'/.exec(step.if ?? "")?.[1];
      if (awaited ? !succeeded.has(awaited) : result.failed) continue;
      const env = Object.entries({ ...job.env, ...step.env }).map(([name, value]) => [name, fill(value)]);
      const isUpload = step.uses?.startsWith("actions/upload-artifact@");
      const ran = step.run
        ? await runStep(step, { ...runner, ...Object.fromEntries(env) })
        : { failed: isUpload && uploadFails };
      if (isUpload && !ran.failed) upload(fill(step.with.path), run);
      result.log += `${ran.all ?? ""}\n`;
      if (ran.failed) result.failed ??= step.name ?? step.id;
      else succeeded.add(step.id);
    }
    await runStep({ run: "gpgconf --kill gpg-agent" }, runner);
    return result;
  }

  return { folder, tools: hub.home, origin, list, replace, upload, night };
}
