import { loadCorpus } from "../corpus/load.ts";
import { pinTasks } from "../corpus/pin.ts";
import type { Present } from "../promotion/bindings.ts";
import type { Site } from "../trial/site.ts";

/** The project as it stands, for comparing with what a test measured. */
export function presentOf({ project, host, sandbox, armOf }: Site): Present {
  return {
    config: project.config,
    redact: host.redact,
    agentVersion: async () => (await armOf("", {})).agentVersion,
    sandbox: (environment) => sandbox.describe(environment),
    async tasks(ids) {
      const wanted = new Set(ids);
      return pinTasks(
        (await loadCorpus(project)).filter(({ id }) => wanted.has(id)),
        host,
      );
    },
  };
}
