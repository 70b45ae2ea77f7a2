import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { agentVersion } from "../../src/agents/version.ts";
import { dependencyBinder } from "../../src/corpus/pin.ts";
import { Vet } from "../../src/queue/vet.ts";
import { openSandbox } from "../../src/sandbox/open.ts";
import { commandArm, jobOf, pinned } from "../support/jobs.ts";
import { scratch, testHost } from "../support/scratch.ts";

const [OWN, OTHER] = ["http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"];
const ENV = { OPENAI_BASE_URL: OWN, OPENAI_API_KEY: "own-key", DEPLOY_TOKEN: "another-secret" };

const packedOf = (environment = {}) => ({
  environment,
  dependencies: dependencyBinder()(environment),
  sandbox: "bubblewrap",
});

async function vetted({ agent = {}, judge = undefined, packed = packedOf(), grants = [], env = ENV }) {
  const host = testHost(env);
  const vet = new Vet(host, await openSandbox(host, { kind: "bubblewrap" }), grants);
  const arm = commandArm("true", {}, agent);
  return vet.job(jobOf(pinned(), { ...arm, agentVersion: await agentVersion(arm.agent, {}) }, { judge }), packed);
}

test("a key goes only where the worker's operator sends it", async () => {
  await vetted({ agent: { baseUrl: OWN } });
  await vetted({ agent: { baseUrl: OTHER }, env: {} });
  await expect(vetted({ agent: { baseUrl: OTHER } })).rejects.toThrow(`send OPENAI_API_KEY to ${OTHER}`);
  await expect(vetted({ judge: { model: "judge-1", baseUrl: OTHER } })).rejects.toThrow("send OPENAI_API_KEY");
  await expect(vetted({ agent: { keyEnv: "DEPLOY_TOKEN" } })).rejects.toThrow(`send DEPLOY_TOKEN to ${OWN}`);
  const steps = [{ prompt: "", agent: { kind: "builtin", model: "local-1", baseUrl: OTHER } }];
  await expect(vetted({ agent: { steps } })).rejects.toThrow("send OPENAI_API_KEY");
});

test("a grant covers one variable and one address", async () => {
  const grants = [{ variable: "DEPLOY_TOKEN", url: OTHER }];
  await vetted({ agent: { keyEnv: "DEPLOY_TOKEN", baseUrl: `${OTHER}/team` }, grants });
  await expect(vetted({ agent: { baseUrl: OTHER }, grants })).rejects.toThrow("send OPENAI_API_KEY");
  await expect(vetted({ agent: { keyEnv: "DEPLOY_TOKEN", baseUrl: `${OTHER}0` }, grants })).rejects.toThrow("send");
});

test("a mount that is missing or differs is refused by name", async () => {
  const from = scratch({ tool: "one" });
  const packed = packedOf({ mounts: [{ from, to: "/opt/tools" }] });
  await vetted({ packed });
  writeFileSync(join(from, "tool"), "two");
  await expect(vetted({ packed })).rejects.toThrow(`Its ${from} differs from the driver's.`);
  const lacking = packedOf({ mounts: [{ from: join(from, "none"), to: "/opt/tools" }] });
  await expect(vetted({ packed: lacking })).rejects.toThrow(`It lacks ${from}/none.`);
  const system = { ...packed, environment: { mounts: [{ from: "/etc", to: "/opt/etc" }] } };
  await expect(vetted({ packed: system })).rejects.toThrow("It mounts nothing of /etc");
});

test("a further model, a header's variable and a key beside the run's headers each need a grant", async () => {
  const allowModels = [{ model: "local-2", baseUrl: OTHER }];
  await expect(vetted({ agent: { allowModels } })).rejects.toThrow(`send OPENAI_API_KEY to ${OTHER}`);
  await expect(vetted({ agent: { headers: { "x-target": "elsewhere" } } })).rejects.toThrow("send OPENAI_API_KEY");

  const agent = { headers: { "x-team": { env: "DEPLOY_TOKEN" } } };
  const grants = [{ variable: "OPENAI_API_KEY", url: OWN }];
  await expect(vetted({ agent, grants })).rejects.toThrow(`send DEPLOY_TOKEN to ${OWN}`);
  await vetted({ agent, grants: [...grants, { variable: "DEPLOY_TOKEN", url: OWN }] });
});

test("a run can neither send a key's command nor start one that is not granted", async () => {
  const ran = join(scratch(), "ran");
  const host = testHost({ ...ENV, TEAM_KEY_COMMAND: `: >${ran}; echo team-key` });
  const vet = (grants, model) =>
    new Vet(host, {}, grants).run({ models: [model], environments: [], agents: [], checks: [] });
  const model = { model: "local-1", keyEnv: "TEAM_KEY" };
  await expect(vet([], model)).rejects.toThrow(`send TEAM_KEY to ${OWN}`);
  expect(existsSync(ran)).toBe(false);
  await vet([{ variable: "TEAM_KEY", url: OWN }], model);
  expect(existsSync(ran)).toBe(true);
});
