"""GEPA with its default adapter, prompt, minibatch and Pareto selection."""

import gepa
from gepa.adapters.default_adapter.default_adapter import EvaluationResult
from peer import Spent, chat, check, finish, job

refusals = []


def ask(role, messages):
    try:
        return chat(role, messages)
    except Spent:
        refusals.append(role)
        raise


def examples(tasks):
    return [{**task, "input": task["prompt"]} for task in tasks]


result = gepa.optimize(
    seed_candidate={"system_prompt": job["start"]},
    trainset=examples(job["train"]),
    valset=examples(job["holdout"]),
    task_lm=lambda messages: ask("agent", messages),
    reflection_lm=lambda prompt: ask("proposer", [{"role": "user", "content": prompt}]),
    evaluator=lambda task, answer: EvaluationResult(**check(task, answer)),
    stop_callbacks=lambda state: bool(refusals),
    raise_on_exception=False,
    seed=job["seed"],
)

scores = result.val_aggregate_scores
finish([result.candidates[at]["system_prompt"] for at in range(1, len(scores)) if scores[at] > max(scores[:at])])
