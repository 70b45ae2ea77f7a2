import type { Host, Project } from "../domain/project.ts";

/** What a scheduler's file is made from. */
export interface Nightly {
  project: Project;
  host: Host;
  cron: string;
  generations: number;
  /** How this evolve was started: Node, then its script. */
  program: string[];
  variables: {
    /** Every variable that the project's models can read. */
    all: { name: string; secret: boolean }[];
    /** Those that the user should set. */
    wanted: string[];
    /** Base URLs that are set on this machine. Without one, a router's key would be sent to the provider's own API. */
    baseUrls: string[];
  };
}
