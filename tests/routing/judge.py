"""Has a model judge which skill each request fires, from the five descriptions alone.

`judge.py SPLIT` prints the prompt for a fresh model. `judge.py SPLIT REPLY_FILE` scores its reply.
Tune the descriptions on the `tune` split only, and report the `held-out` one.
"""

import json
import random
import re
import sys
from pathlib import Path

import yaml

HERE = Path(__file__).resolve().parent
INSTRUCTION = (
    "You are a coding agent with the skills below. For each request, on its own, name the skill "
    "that you would load, or none. Reply with one line each, as in `1. none`."
)


def descriptions():
    pages = sorted(HERE.parents[1].glob("skills/*/SKILL.md"))
    headers = (yaml.safe_load(page.read_text("utf-8").split("---")[1]) for page in pages)
    return {header["name"]: header["description"] for header in headers}


def requests(split):
    """In a fixed random order, so that neighbours give nothing away."""
    paths = sorted(HERE.glob("requests/*.jsonl"))
    found = [json.loads(line) for path in paths for line in path.read_text("utf-8").splitlines()]
    random.Random(0).shuffle(found)
    return [request for request in found if request["split"] == split]


def prompt(split):
    skills = (f"- {name}: {text}" for name, text in descriptions().items())
    numbered = (f"{number}. {it['request']}" for number, it in enumerate(requests(split), 1))
    return "\n".join([INSTRUCTION, "", "Skills:", *skills, "", "Requests:", *numbered])


def misses(split, reply):
    chosen = dict(re.findall(r"(?m)^(\d+)\. ([\w-]+)", reply))
    return [
        (request, chosen.get(str(number)))
        for number, request in enumerate(requests(split), 1)
        if chosen.get(str(number)) != request["skill"]
    ]


if __name__ == "__main__":
    split, *reply = sys.argv[1:]
    if reply:
        wrong, total = misses(split, Path(reply[0]).read_text("utf-8")), len(requests(split))
        for request, chosen in wrong:
            print(f"{request['id']}: {chosen}, not {request['skill']}: {request['request']}")
        print(f"{total - len(wrong)} of {total} right")
    else:
        print(prompt(split))
