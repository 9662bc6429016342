"""The public functions."""

from typing import Any


def rank(ratings: Any = None, *, client: Any = None, **options: Any) -> Any:
    from distrep.ranking.command import rank
    from distrep.ranking.settings import RankSettings

    return rank(RankSettings.parse({"ratings": ratings, **options}), client)


def attack(ratings: Any = None, *, client: Any = None, **options: Any) -> Any:
    from distrep.attacks.command import attack
    from distrep.attacks.settings import AttackSettings

    return attack(AttackSettings.parse({"ratings": ratings, **options}), client)


def audit(table: Any = None, *, client: Any = None, **options: Any) -> Any:
    from distrep.auditing.command import audit
    from distrep.auditing.settings import AuditSettings

    return audit(AuditSettings.parse({"table": table, **options}), client)


def complete(table: Any = None, *, client: Any = None, **options: Any) -> Any:
    from distrep.completion.command import complete
    from distrep.completion.settings import CompleteSettings

    return complete(CompleteSettings.parse({"table": table, **options}), client)


def explain(out: Any = None, **options: Any) -> Any:
    from distrep.explanation.command import explain
    from distrep.explanation.settings import ExplainSettings

    return explain(ExplainSettings.parse({"out": out, **options}))


def demo(**options: Any) -> Any:
    from distrep.ranking.demo import demo
    from distrep.ranking.settings import DemoSettings

    return demo(DemoSettings.parse(options))
