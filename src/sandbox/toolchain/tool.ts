import type { Bind } from "../mounts.ts";

export const TOOLCHAIN = "/opt/toolchain";

/** A runtime or a package manager, as a sandbox gets it. */
export interface Tool {
  /** Its name and version, for the record. */
  label: string;
  mounts: Bind[];
  /** Folders in the sandbox, for PATH. */
  path: string[];
}
