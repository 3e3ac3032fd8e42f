"""The claims map, version 1: which runs bear on which claim of the root plan."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from analyst.criteria import binding, forms
from analyst.criteria.forms import Form
from analyst.project.plans import Plan
from common.problems import listed, nearest


@dataclass(frozen=True)
class Claim:
    """`runs` maps each run to its variant. `order` is the claim's place in the root plans."""

    text: str
    kind: str
    runs: Mapping[str, str]
    varied: str
    unmeasured: tuple[str, ...]
    order: tuple[str, int]
    root: Plan


@dataclass(frozen=True)
class ClaimsMap:
    text: str = ""
    claims: tuple[Claim, ...] = ()
    protocols: Mapping[str, str] = field(default_factory=dict)


def parse(
    text: str, source: str, roots: Sequence[Plan], runs: Collection[str], first_line: int = 1
) -> ClaimsMap:
    top = forms.versioned(text, source, ("claims", "protocols"), first_line)
    claims = (
        [_claim(form, roots, runs) for form in top["claims"].items()] if "claims" in top else []
    )
    protocols = top["protocols"].entries() if "protocols" in top else {}
    return ClaimsMap(
        text.strip("\n"),
        tuple(sorted(claims, key=lambda claim: claim.order)),
        {_known(run, form, runs): form.text() for run, form in protocols.items()},
    )


def _known(run: str, form: Form, runs: Collection[str]) -> str:
    if run not in runs:
        raise form.error(
            f"no plan lists the run {run}. Nearest: {listed(nearest(run, runs) or runs)}."
        )
    return run


def _claim(form: Form, roots: Sequence[Plan], runs: Collection[str]) -> Claim:
    keys = form.entries(("quote", "kind", "runs", "varied", "unmeasured"))
    if "quote" not in keys:
        raise form.error("this claim has no `quote`. Copy its words from the root plan.")
    quote = keys["quote"].text()
    places = [(root, line) for root in roots for line in binding.find(quote, root.current_lines())]
    if not places:
        names = listed(root.path.name for root in roots)
        raise form.error(
            f"the quote {quote!r} does not stand in {names}. Copy it as it is written."
        )
    in_claims = [
        (root, line)
        for root, line in places
        if any(line in dict(s.lines) for s in root.sections("claims"))
    ]
    root, line = (in_claims or places)[0]
    variants: dict[str, str] = {}
    if "runs" in keys and keys["runs"].is_mapping:
        variants = {
            _known(run, one, runs): one.text() for run, one in keys["runs"].entries().items()
        }
    elif "runs" in keys:
        variants = {_known(one.text(), one, runs): "" for one in keys["runs"].items()}
    return Claim(
        text=quote,
        kind=keys["kind"].choice(("claim", "ablation")) if "kind" in keys else "claim",
        runs=variants,
        varied=keys["varied"].text() if "varied" in keys else "",
        unmeasured=tuple(one.text() for one in keys["unmeasured"].items())
        if "unmeasured" in keys
        else (),
        order=(root.prefix, line),
        root=root,
    )
