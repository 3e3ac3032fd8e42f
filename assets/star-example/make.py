"""Train the runs of the example STAR project: small networks on two spirals, in numpy.

The plans and execution logs under project/ are fixed text; this rewrites the runs' outputs.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

RUNS = Path(__file__).parent / "project" / "wkdrs"
EPOCHS, BATCH = 30, 32


def spirals(count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    labels = rng.integers(0, 2, count)
    radius = rng.uniform(0.15, 1, count)
    angle = 6 * radius + np.pi * labels
    points = np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1)
    return 3 * (points + rng.normal(0, 0.1, points.shape)), labels


def forward(weights: list[Any], points: Array) -> tuple[Array, Array]:
    hidden = np.maximum(points @ weights[0] + weights[1], 0)
    return hidden, hidden @ weights[2] + weights[3]


def score(weights: list[Any], points: Array, labels: Array) -> tuple[float, float]:
    """Squared error against labels of -1 and 1, and accuracy."""
    output = forward(weights, points)[1]
    return float(np.mean((output - 2 * labels + 1) ** 2)), float(np.mean((output > 0) == labels))


def train(folder: Path, width: int, rate: float, seed: int) -> None:
    data = np.random.default_rng(0)
    (points, labels), held_out = spirals(1024, data), spirals(1000, data)
    rng = np.random.default_rng(seed)
    weights: list[Any] = [
        rng.normal(0, 1, (2, width)),
        rng.normal(0, 1, width),
        rng.normal(0, 1 / width, width),
        0.0,
    ]
    lines = [f"2026-07-20 09:00:00 Starting training: width={width} lr={rate} seed={seed}"]
    for epoch in range(1, EPOCHS + 1):
        for batch in rng.permutation(len(points)).reshape(-1, BATCH):
            hidden, output = forward(weights, points[batch])
            error = (output - 2 * labels[batch] + 1) / BATCH
            back = np.outer(error, weights[2]) * (hidden > 0)
            slopes = [points[batch].T @ back, back.sum(0), hidden.T @ error, error.sum()]
            step = rate * (1 - (epoch - 1) / EPOCHS)
            weights = [value - step * slope for value, slope in zip(weights, slopes, strict=True)]
        loss, _ = score(weights, points, labels)
        val_loss, val_acc = score(weights, *held_out)
        lines.append(
            f"2026-07-20 09:00:{epoch:02} epoch {epoch}/{EPOCHS} loss={loss:.4f} "
            f"val_loss={val_loss:.4f} val_acc={val_acc:.4f}"
        )
    lines.append(f"2026-07-20 09:00:{EPOCHS + 1} Training finished")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "train.log").write_text("\n".join(lines) + "\n")
    results = {"val_acc": val_acc, "val_loss": round(val_loss, 6)}
    (folder / "results.json").write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        train(RUNS / "00_wide", width=64, rate=0.5, seed=0)
    for seed in range(3):
        train(RUNS / "00_wide_v2" / f"seed_{seed}", width=64, rate=0.03, seed=seed)
    train(RUNS / "01_narrow", width=4, rate=0.03, seed=0)
