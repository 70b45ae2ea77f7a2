"""SkillOpt's trainer on its default config, with an environment adapter as its guide to new benchmarks describes."""

import json
from functools import partial
from pathlib import Path

import skillopt
from peer import Spent, chat, check, finish, job
from skillopt.config import flatten_config, load_config
from skillopt.datasets.base import SplitDataLoader
from skillopt.engine.trainer import ReflACTTrainer
from skillopt.envs.base import EnvAdapter
from skillopt.model import azure_openai

# A busy CPU can outlast the client's ten minutes, and the retry would count as a call.
azure_openai.OpenAI = partial(azure_openai.OpenAI, timeout=None)

config = flatten_config(load_config(str(Path(skillopt.__file__).parents[1] / "configs/_base_/default.yaml")))
config.update(
    azure_openai_endpoint=job["url"] + "/proposer/v1",
    azure_openai_auth_mode="openai_compatible",
    azure_openai_api_key="none",
    optimizer_model=job["model"],
    target_model=job["model"],
    reasoning_effort="",
    skill_init="start.md",
    out_root="out",
    seed=job["seed"],
    eval_test=False,
    # The defaults (batches of 40, a further analyst for successes) would spend all the calls on one step.
    batch_size=config["minibatch_size"],
    failure_only=True,
)


class Contest(EnvAdapter):
    def setup(self, cfg):
        super().setup(cfg)
        for key in ("analyst_workers", "failure_only", "minibatch_size", "edit_budget"):
            setattr(self, key, cfg[key])
        for split, tasks in {"train": job["train"], "val": job["holdout"], "test": []}.items():
            write(Path("splits", split, "items.json"), tasks)
        self.loader = SplitDataLoader(split_dir="splits", split_mode="split_dir", seed=cfg["seed"])
        self.loader.setup(cfg)

    def get_dataloader(self):
        return self.loader

    def get_task_types(self):
        return ["question"]

    def build_env_from_batch(self, batch, **_):
        return list(batch.payload)

    def build_train_env(self, batch_size, seed, **_):
        return self.build_env_from_batch(self.loader.build_train_batch(batch_size=batch_size, seed=seed))

    def build_eval_env(self, env_num, split, seed, **_):
        return self.build_env_from_batch(self.loader.build_eval_batch(env_num=env_num, split=split, seed=seed))

    def rollout(self, env_manager, skill_content, out_dir, **_):
        return [attempt(task, skill_content, out_dir) for task in env_manager]


def attempt(task, skill, out_dir):
    answer = chat("agent", [{"role": "system", "content": skill}, {"role": "user", "content": task["prompt"]}])
    result = check(task, answer)
    write(Path(out_dir, "predictions", task["id"], "conversation.json"), [{"role": "agent", "content": answer}])
    return {
        "id": task["id"],
        "hard": int(result["score"]),
        "soft": result["score"],
        "task_description": task["prompt"],
        "task_type": "question",
        "fail_reason": "" if result["score"] else result["feedback"],
        "n_turns": 1,
    }


def write(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


Path("start.md").write_text(job["start"])
try:
    ReflACTTrainer(config, Contest()).train()
except Spent:
    pass

steps = [step["step"] for step in json.loads(Path("out/history.json").read_bytes()) if step["action"] == "accept_new_best"]
finish([Path(f"out/skills/skill_v{step:04d}.md").read_text() for step in steps])
