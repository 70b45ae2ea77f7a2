"""Usage: gym.py POOL COUNT

Prints distinct problems from Reasoning Gym (open-thought, Apache-2.0) as JSON, taking its generators in turn.
"""

import json
import sys

import reasoning_gym

POOLS = {
    "contest": {
        "chain_sum": dict(min_terms=2, max_terms=3, min_digits=1, max_digits=2),
        "gcd": dict(max_value=40),
        "lcm": dict(max_value=15),
        "simple_equations": dict(max_terms=2, max_value=10),
    },
    "pilot": {
        "basic_arithmetic": dict(min_terms=2, max_terms=3, min_digits=1, max_digits=1),
        "number_sequence": dict(max_terms=5, min_value=0, max_value=20, max_complexity=1),
        "products": dict(min_terms=2, max_terms=2, min_digits=1, max_digits=2),
    },
}

pool, count = POOLS[sys.argv[1]], int(sys.argv[2])
sets = [reasoning_gym.create_dataset(name, seed=1, size=2 * count, **config) for name, config in pool.items()]
answers = {problem["question"]: problem["answer"] for turn in zip(*sets) for problem in turn}
print(json.dumps(list(answers.items())[:count]))
