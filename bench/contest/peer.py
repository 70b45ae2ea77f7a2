"""What the peers' drivers share. Each starts in its run's folder, reads job.json and writes adopted.json."""

import json
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

job = json.loads(Path("job.json").read_bytes())


class Spent(Exception):
    """The proxy allows no more calls."""


def post(path, body):
    try:
        with urlopen(Request(job["url"] + path, json.dumps(body).encode())) as response:
            return json.load(response)
    except HTTPError as error:
        raise Spent() if error.code == 402 else error


def chat(role, messages):
    return post(f"/{role}/v1/chat/completions", {"messages": messages})["choices"][0]["message"]["content"].strip()


def check(task, answer):
    return post("/check", {"id": task["id"], "answer": answer})


def finish(adopted):
    """`adopted` holds each text that became the tool's best, in order."""
    Path("adopted.json").write_text(json.dumps(adopted))
