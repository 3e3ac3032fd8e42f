"""Train the example runs: a tiny numpy network on two spirals, five seeds an arm.

`wider` has more hidden units, which helps. `other-rng` draws from another random generator, which
changes every number and nothing that matters. Run: python assets/train_example.py [FOLDER]
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from numpy.typing import NDArray

Array = NDArray[Any]
Config = dict[str, Any]

BASELINE: Config = {
    "model": {"hidden": 12},
    "optimizer": {"lr": 0.03, "warmup_steps": 100},
    "steps": 2000,
    "batch_size": 64,
    "rng": "PCG64",
}
ARMS: dict[str, Config] = {
    "baseline": {},
    "wider": {"model": {"hidden": 48}},
    "other-rng": {"rng": "Philox"},
}
SEEDS = range(5)
LOG_EVERY = 50


def spirals(count: int, seed: int) -> tuple[Array, Array]:
    rng = np.random.default_rng(seed)
    labels, radius = rng.integers(0, 2, count), np.sqrt(rng.random(count))
    angle = 3 * np.pi * radius + np.pi * labels
    points = radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    return 3 * (points + rng.normal(0, 0.06, (count, 2))), labels


def evaluate(
    weights: list[Array], points: Array, labels: Array
) -> tuple[float, float, list[Array]]:
    """The cross-entropy, the accuracy and the gradients."""
    first, first_bias, second, second_bias = weights
    hidden = np.maximum(points @ first + first_bias, 0)
    logits = hidden @ second + second_bias
    error = ((1 + np.tanh(logits / 2)) / 2 - labels) / len(labels)
    back = np.outer(error, second) * (hidden > 0)
    loss = np.mean(np.logaddexp(0, logits) - labels * logits)
    gradients = [points.T @ back, back.sum(0), hidden.T @ error, error.sum(keepdims=True)]
    return float(loss), float(np.mean((logits > 0) == labels)), gradients


def train(config: Config) -> Iterator[dict[str, float]]:
    """Adam, with a linear warm-up and a cosine decay."""
    rng = np.random.Generator(getattr(np.random, config["rng"])(config["seed"]))
    (points, labels), held_out = spirals(2000, seed=0), spirals(2000, seed=1)
    width, total = config["model"]["hidden"], config["steps"]
    peak, warmup = config["optimizer"]["lr"], config["optimizer"]["warmup_steps"]
    weights = [rng.normal(size=(2, width)), rng.normal(size=width)]
    weights += [rng.normal(size=width) / width, np.zeros(1)]
    means, squares = ([np.zeros_like(weight) for weight in weights] for _ in range(2))
    for step in range(1, total + 1):
        decayed = (1 + np.cos(np.pi * (step - warmup) / (total - warmup))) / 2
        lr = peak * (step / warmup if step < warmup else decayed)
        batch = rng.integers(0, len(labels), config["batch_size"])
        gradients = evaluate(weights, points[batch], labels[batch])[2]
        for weight, mean, square, gradient in zip(weights, means, squares, gradients, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            weight -= lr * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
        if step % LOG_EVERY == 0:
            val_loss, val_acc, _ = evaluate(weights, *held_out)
            logged = {
                "train_loss": evaluate(weights, points, labels)[0],
                "val_loss": val_loss,
                "val_acc": val_acc,
                "grad_norm": np.sqrt(sum((gradient**2).sum() for gradient in gradients)),
                "lr": lr,
            }
            yield {"step": step, **{name: float(f"{value:.5g}") for name, value in logged.items()}}


def main(folder: Path) -> None:
    git = ["git", "-C", str(Path(__file__).parent), "rev-parse", "HEAD"]
    commit = subprocess.run(git, capture_output=True, text=True, check=False).stdout
    for arm, change in ARMS.items():
        for seed in SEEDS:
            run, config = folder / arm / f"seed-{seed}", {**BASELINE, **change, "seed": seed}
            run.mkdir(parents=True, exist_ok=True)
            (run / "config.yaml").write_text(yaml.safe_dump(config))
            (run / "seed.txt").write_text(f"{seed}\n")
            (run / "git_sha.txt").write_text(commit)
            (run / "metrics.jsonl").write_text("".join(f"{json.dumps(r)}\n" for r in train(config)))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent / "training")
