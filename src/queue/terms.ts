import type { Arm } from "../domain/arm.ts";
import { type Digest, digestOfJson } from "../domain/digest.ts";
import type { PinnedTask } from "../domain/task.ts";
import type { Packer } from "./pack.ts";
import { type Terms, VERSION } from "./wire.ts";

/** What a run will ask of its workers. */
export interface Needs extends Omit<Terms, "agents" | "settings"> {
  arms: Arm[];
  tasks: PinnedTask[];
}

/** Their digest changes with anything that a worker would have to look at again. */
export async function storeTerms({ arms, tasks, ...rest }: Needs, packer: Packer, store: string): Promise<Digest> {
  const distinct = new Map(tasks.map((task) => [digestOfJson(task.environment), task]));
  const agents = arms.map(async ({ agent, agentVersion }) => ({ agent: await packer.agent(agent), agentVersion }));
  const terms: Terms = {
    ...rest,
    agents: await Promise.all(agents),
    settings: await Promise.all([...distinct.values()].map((task) => packer.setting(task))),
  };
  return packer.json({ ...terms, store, version: VERSION });
}
