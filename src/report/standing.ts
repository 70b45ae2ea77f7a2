import type { Redact } from "../domain/redact.ts";
import type { Lineage } from "../promotion/lineage.ts";

/** What `evolve apply` would say of a promotion now. A `reason` may name a held-out task. */
export type PromotionStanding =
  { state: "pending" | "applied" | "declined" | "expired" } | { state: "blocked"; reason: string };

/** What has become of an edit that the screen kept. */
export type EditStanding =
  | { state: "staged" | "dropped" | "declined" | "conflict" | "written by hand" }
  | { state: "promoted"; generation: string };

/** A project's generations, with what has become of each since. Both maps are by generation id. */
export interface Standings {
  lineage: Lineage;
  promotions: Map<string, PromotionStanding>;
  edits: Map<string, EditStanding>;
  redact: Redact;
}

export const PROMOTION_STATES: Record<PromotionStanding["state"], string> = {
  pending: "awaits review",
  applied: "has been applied",
  declined: "was declined or rolled back",
  expired: "has expired",
  blocked: "cannot be applied to the project as it is now",
};

const EDIT_STATES: Record<Exclude<EditStanding["state"], "promoted">, string> = {
  staged: "is staged",
  dropped: "was taken out with `evolve drop`",
  declined: "was part of a promotion that was declined",
  conflict: "is set aside, because the lines that it edits have changed",
  "written by hand": "has been copied into the text by hand",
};

export const describeEditStanding = (standing: EditStanding): string =>
  standing.state === "promoted" ? `was promoted in generation ${standing.generation}` : EDIT_STATES[standing.state];
