"""GEPA with its default adapter, prompt, minibatch and Pareto selection.

It starts in its run's folder, reads job.json, and writes to adopted.json each text that became its best, in order.
"""

import json
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import gepa
from gepa.adapters.default_adapter.default_adapter import EvaluationResult

job = json.loads(Path("job.json").read_bytes())
refusals = []


def post(path, body):
    try:
        with urlopen(Request(job["url"] + path, json.dumps(body).encode())) as response:
            return json.load(response)
    except HTTPError as error:
        if error.code == 402:
            refusals.append(path)
        raise


def chat(role, messages):
    return post(f"/{role}/v1/chat/completions", {"messages": messages})["choices"][0]["message"]["content"].strip()


def examples(tasks):
    return [{**task, "input": task["prompt"]} for task in tasks]


result = gepa.optimize(
    seed_candidate={"system_prompt": job["start"]},
    trainset=examples(job["train"]),
    valset=examples(job["holdout"]),
    task_lm=lambda messages: chat("agent", messages),
    reflection_lm=lambda prompt: chat("proposer", [{"role": "user", "content": prompt}]),
    evaluator=lambda task, answer: EvaluationResult(**post("/check", {"id": task["id"], "answer": answer})),
    stop_callbacks=lambda state: bool(refusals),
    raise_on_exception=False,
    seed=job["seed"],
)

scores = result.val_aggregate_scores
adopted = [result.candidates[at]["system_prompt"] for at in range(1, len(scores)) if scores[at] > max(scores[:at])]
Path("adopted.json").write_text(json.dumps(adopted))
