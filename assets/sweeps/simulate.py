#!/usr/bin/env python3
"""Write the two example sweeps beside this file, by running a toy predator and prey simulation.

A seed lays out the world and a rep decides its chance events, so reps of one seed resemble each
other, as they do in real sweeps. The sweeps differ in one constant: how far a fox can see.
"""

import json
import random
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SEEDS = (42, 43, 44, 45, 46, 47)
REPS = (1, 2, 3)
CONSTANTS = {"size": 24, "ticks": 300, "foxes": 3, "fox_sight": 1, "regrow_ticks": 25}
SWEEPS = {"baseline": CONSTANTS, "keen-foxes": {**CONSTANTS, "fox_sight": 2}}

Cell = tuple[int, int]


@dataclass
class Rabbit:
    cell: Cell
    born: int
    energy: int = 8


class World:
    """Rabbits graze, breed and wander on a torus; a fox that has digested hunts what it sees."""

    def __init__(self, constants: Mapping[str, int], seed: int, rep: int) -> None:
        self.constants = constants
        layout, self.chance = random.Random(seed), random.Random(f"{seed}-{rep}")
        cells = [(x, y) for x in range(constants["size"]) for y in range(constants["size"])]
        fertility = layout.uniform(0.55, 0.8)
        self.ripe_at = {cell: 0 for cell in cells if layout.random() < fertility}
        self.rabbits = [Rabbit(cell, 0) for cell in layout.sample(cells, 40)]
        self.foxes = [(cell, 0) for cell in layout.sample(cells, constants["foxes"])]
        self.deaths: Counter[str] = Counter()
        self.lifespans: list[int] = []
        self.births = self.meals = 0

    def step(self, cell: Cell) -> Cell:
        x, y = ((axis + self.chance.randint(-1, 1)) % self.constants["size"] for axis in cell)
        return x, y

    def distance(self, a: Cell, b: Cell) -> int:
        gaps = (abs(p - q) for p, q in zip(a, b, strict=True))
        return max(min(gap, self.constants["size"] - gap) for gap in gaps)

    def bury(self, rabbit: Rabbit, cause: str, tick: int) -> None:
        self.rabbits = [other for other in self.rabbits if other is not rabbit]
        self.deaths[cause] += 1
        self.lifespans.append(tick - rabbit.born)

    def graze(self, rabbit: Rabbit, tick: int) -> None:
        rabbit.cell = self.step(rabbit.cell)
        rabbit.energy -= 1
        if self.ripe_at.get(rabbit.cell, tick + 1) <= tick:
            self.ripe_at[rabbit.cell] = tick + self.constants["regrow_ticks"]
            rabbit.energy += 6
            self.meals += 1
        if rabbit.energy <= 0:
            self.bury(rabbit, "starvation", tick)
        elif tick - rabbit.born > 90:
            self.bury(rabbit, "old_age", tick)
        elif self.chance.random() < 0.00005:
            self.bury(rabbit, "lightning", tick)
        elif rabbit.energy >= 24:
            rabbit.energy -= 10
            self.rabbits.append(Rabbit(rabbit.cell, tick))
            self.births += 1

    def hunt(self, cell: Cell, hungry_at: int, tick: int) -> tuple[Cell, int]:
        seen = [
            r for r in self.rabbits if self.distance(r.cell, cell) <= self.constants["fox_sight"]
        ]
        if tick < hungry_at or not seen or self.chance.random() > 0.15:
            return self.step(cell), hungry_at
        prey = self.chance.choice(seen)
        self.bury(prey, "fox", tick)
        return prey.cell, tick + 4


def events(constants: Mapping[str, int], seed: int, rep: int) -> Iterator[dict[str, Any]]:
    world = World(constants, seed, rep)
    yield {"_header": True, "seed": seed, "constants": constants}
    census = []
    for tick in range(1, constants["ticks"] + 1):
        for rabbit in list(world.rabbits):
            world.graze(rabbit, tick)
        world.foxes = [world.hunt(cell, hungry_at, tick) for cell, hungry_at in world.foxes]
        census.append(len(world.rabbits))
        if tick % 100 == 0:
            yield {"tick": tick, "event": "census", "rabbits": census[-1]}
    yield {
        "_footer": True,
        "ticks": len(census),
        "births": world.births,
        "meals": world.meals,
        "mean_lifespan": round(sum(world.lifespans) / len(world.lifespans), 2),
        "population": {
            "final": census[-1],
            "mean": round(sum(census) / len(census), 2),
            "peak": max(census),
        },
        "deaths_by_cause": dict(sorted(world.deaths.items())),
    }


def main(folder: Path) -> None:
    for name, constants in SWEEPS.items():
        for seed in SEEDS:
            for rep in REPS:
                path = folder / name / f"{seed}-{rep}" / "events.jsonl"
                path.parent.mkdir(parents=True, exist_ok=True)
                lines = (json.dumps(event) + "\n" for event in events(constants, seed, rep))
                path.write_text("".join(lines), encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main(Path(__file__).resolve().parent)
