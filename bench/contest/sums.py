"""Usage: sums.py SEED COUNT

Prints distinct problems from `chain_sum` of Reasoning Gym (open-thought, Apache-2.0) as JSON.
"""

import json
import sys

import reasoning_gym

seed, count = map(int, sys.argv[1:])
# Problem i comes from seed + i, so seeds are spaced out to keep their problems apart.
problems = reasoning_gym.create_dataset(
    "chain_sum", seed=seed * 10_000, size=10 * count, min_terms=2, max_terms=2, min_digits=1, max_digits=2
)
answers = {problem["question"]: problem["answer"] for problem in problems}
print(json.dumps(list(answers.items())[:count]))
