"""`distrep explain`: why an item stands where it does, from published runs alone."""

from typing import Any

from distrep.arrays import DECIMALS
from distrep.errors import InputError
from distrep.explanation.lookup import find_item, find_other, find_run, rank_at
from distrep.explanation.results import Change, Explanation, Parts, Standing
from distrep.explanation.settings import ExplainSettings
from distrep.runtime.run import Run
from distrep.runtime.settings import RunSettings


def explain(settings: ExplainSettings) -> Explanation:
    """Split an `item`'s rank score, and its change since another run, into parts that add up.

    `out` and `against` are each a folder that `rank` has published in, the folder of a run, or a
    result of `rank`. `against` may also be a run's id, and by default is the run before.
    """
    item = str(settings.item)
    run = find_run(settings.out, settings.storage_options)
    other = find_other(run, settings.against, settings.storage_options)
    row, old_row = find_item(run, item), find_item(other, item) if other else None
    before = _standing(other, old_row) if other and old_row else None
    if not row:
        history = f" It had rank {before.rank:,} in run {before.run}." if before else ""
        raise InputError(
            f"Run {run.id} has no item {item!r}.{history} Give --item the id of a rated item, "
            "spelled as in items.parquet."
        )
    now = _standing(run, row)
    return Explanation(
        item=item,
        title=row.get("title"),
        now=now,
        against=other.id if other else None,
        before=before,
        change=_change(run, before, now) if before else None,
        changed_settings=_changed_settings(other, run) if other else {},
    )


def _standing(run: Run, row: dict[str, Any]) -> Standing:
    parts = Parts(
        ratings=row["mean"],
        weighting=row["score_raw"] - row["mean"],
        harmonization=row["score"] - row["score_raw"],
        prior=row["rank_score"] - row["score"],
    )
    return Standing(run=run.id, items=run.stored_summary()["input"]["items"], parts=parts, **row)


def _change(run: Run, before: Standing, now: Standing) -> Change:
    parts = now.parts - before.parts
    standing_still = rank_at(run, now.rank, before.rank_score)
    return Change(
        rank=now.rank - before.rank,
        own_places=now.rank - standing_still,
        others_places=standing_still - before.rank,
        rank_score=now.rank_score - before.rank_score,
        score=now.score - before.score,
        ratings=now.ratings - before.ratings,
        parts=parts,
        taken_back=-parts.weighting / parts.ratings if round(parts.ratings, DECIMALS) else None,
    )


def _changed_settings(other: Run, run: Run) -> dict[str, tuple[Any, Any]]:
    before, now = _settings_of(other), _settings_of(run)
    pairs = {name: (before.get(name), now.get(name)) for name in before | now}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def _settings_of(run: Run) -> dict[str, Any]:
    """With the scale that was taken, since one that is read from the data can change unasked."""
    summary = run.stored_summary()
    given = summary["run"]["settings"]
    settings = {name: given[name] for name in given if name not in RunSettings.model_fields}
    version = summary["run"]["versions"]["distrep"]
    return settings | {"scale": summary["input"]["scale"], "version": version}
