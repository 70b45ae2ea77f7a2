import { expect, test } from "vitest";
import { gradeWork } from "../checks/attempt.ts";

test("a pattern that never finishes fails its own check and no other", async () => {
  const { checks } = await gradeWork([{ notMatches: "^(a+)+$" }, { matches: "!$" }], { answer: `${"a".repeat(60)}!` });
  expect(checks).toMatchObject([
    { score: 0, feedback: expect.stringContaining("did not finish in 10 s") },
    { score: 1 },
  ]);
});
