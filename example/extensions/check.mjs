/** @type {import("skill-evolve").EvolveModule} */
export default {
  checks: {
    "max-words": {
      reads: ["answer"],
      problem: ({ limit }) => (Number.isInteger(limit) ? undefined : "max-words needs `with: { limit: N }`"),
      grade({ limit }, { answer }) {
        const words = answer.match(/\S+/g)?.length ?? 0;
        return {
          score: words <= Number(limit) ? 1 : 0,
          feedback: `The answer has ${words} words, and the limit is ${limit}.`,
          failures: [{ kind: "too long", expected: `at most ${limit} words`, got: String(words) }],
        };
      },
    },
  },
};
