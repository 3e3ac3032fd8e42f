"""taxonomy.json, which is the one list of helpers. A form is `name` or `receiver.name`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

SOURCE = Path(__file__).with_name("taxonomy.json")
BUCKETS = {
    "dom_perception": "DOM perception",
    "dom_reads": "DOM reads",
    "dom_actions": "DOM actions",
    "visual": "Visual",
    "js_eval": "JS evaluation",
    "navigation": "Navigation",
}
DOM_BUCKETS = ("dom_perception", "dom_reads", "dom_actions")


@dataclass(frozen=True)
class Taxonomy:
    # Form -> (bucket, canonical name).
    helpers: Mapping[str, tuple[str, str]]
    # Form -> the kind of object that calling or reading it gives.
    yields: Mapping[str, str]
    # A bare pointer call -> the form that it amounts to when its target is a coordinate.
    on_coordinates: Mapping[str, str]
    globals: frozenset[str]
    locator_builders: frozenset[str]
    run_in_page: frozenset[str]
    receivers: frozenset[str]


@cache
def load() -> Taxonomy:
    data = json.loads(SOURCE.read_text(encoding="utf-8"))
    helpers = {
        form: (bucket, name)
        for bucket, names in data["buckets"].items()
        for name, forms in names.items()
        for form in forms
    }
    return Taxonomy(
        helpers,
        {form: kind for kind, forms in data["yields"].items() for form in forms},
        data["on_coordinates"],
        frozenset(data["globals"]),
        frozenset(data["locator_builders"]),
        frozenset(data["run_in_page"]),
        frozenset(form.partition(".")[0] for form in helpers if "." in form),
    )
