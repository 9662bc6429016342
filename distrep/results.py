"""What each command returns, and the `summary.json` of its runs, as typed classes."""

# Written by tools/generate.py. Do not edit.
# fmt: off
# ruff: noqa

from distrep.attacks.results import AttackResult
from distrep.attacks.results import AttackSummary
from distrep.attacks.results import Damage
from distrep.attacks.results import MethodDamage
from distrep.attacks.results import Outcome
from distrep.attacks.results import Shift
from distrep.attacks.results import SizeDamage
from distrep.attacks.results import Target
from distrep.attacks.results import Trial
from distrep.auditing.results import Assessment
from distrep.auditing.results import AtThreshold
from distrep.auditing.results import AttributeScores
from distrep.auditing.results import AuditResult
from distrep.auditing.results import AuditSummary
from distrep.auditing.results import AuditedAttribute
from distrep.auditing.results import AuditedClass
from distrep.auditing.results import Balance
from distrep.auditing.results import Band
from distrep.auditing.results import ClassIndices
from distrep.auditing.results import ClassScores
from distrep.auditing.results import Completeness
from distrep.auditing.results import Cutoff
from distrep.auditing.results import Differences
from distrep.auditing.results import Figures
from distrep.auditing.results import PreviousAudit
from distrep.auditing.results import PreviousClass
from distrep.auditing.results import Remedy
from distrep.auditing.results import Score
from distrep.auditing.results import Screened
from distrep.auditing.results import Search
from distrep.auditing.results import Service
from distrep.auditing.results import Stratum
from distrep.auditing.results import Subgroup
from distrep.auditing.results import SyntheticIndices
from distrep.auditing.results import Treatment
from distrep.completion.results import CompleteResult
from distrep.completion.results import CompleteSummary
from distrep.completion.results import Shortfall
from distrep.completion.results import Step
from distrep.completion.results import Training
from distrep.disparity.results import ClassOffset
from distrep.disparity.results import DivisiveItem
from distrep.disparity.results import Gap
from distrep.disparity.results import Harmonization
from distrep.disparity.results import Opinions
from distrep.disparity.results import Pair
from distrep.disparity.results import PairCounts
from distrep.disparity.results import RaterAttribute
from distrep.disparity.results import RaterClass
from distrep.disparity.results import Spread
from distrep.erasure.results import Erasure
from distrep.erasure.results import NotCleaned
from distrep.evaluation.results import CurvePoint
from distrep.evaluation.results import EvaluateResult
from distrep.evaluation.results import EvaluateSummary
from distrep.evaluation.results import Gain
from distrep.evaluation.results import Holdout
from distrep.evaluation.results import MethodAccuracy
from distrep.evaluation.results import TruthAccuracy
from distrep.explanation.results import Change
from distrep.explanation.results import Explanation
from distrep.explanation.results import Standing
from distrep.moderation.results import BlamedIncident
from distrep.moderation.results import Ring
from distrep.moderation.results import ScreenOutcome
from distrep.moderation.results import Suspects
from distrep.moderation.results import SuspectsResult
from distrep.moderation.results import SuspectsSummary
from distrep.ranking.lists.results import ListLeader
from distrep.ranking.lists.results import ListPreview
from distrep.ranking.lists.results import Lists
from distrep.ranking.results import Certainty
from distrep.ranking.results import Changes
from distrep.ranking.results import Convergence
from distrep.ranking.results import EarlierRun
from distrep.ranking.results import KendallTau
from distrep.ranking.results import ListedItem
from distrep.ranking.results import Move
from distrep.ranking.results import Parts
from distrep.ranking.results import RankResult
from distrep.ranking.results import RankSummary
from distrep.ranking.results import Ranking
from distrep.runtime.plan import Plan
from distrep.runtime.records import InputRecord
from distrep.runtime.records import LogRecord
from distrep.runtime.records import Record
from distrep.runtime.records import RunRecord
from distrep.runtime.records import SourceRecord
from distrep.runtime.records import Summary
from distrep.runtime.run import Run
from distrep.screening.results import Clearance
from distrep.screening.results import Incident
from distrep.screening.results import Screening
from distrep.screening.results import Timeline

__all__ = [
    "Assessment",
    "AtThreshold",
    "AttackResult",
    "AttackSummary",
    "AttributeScores",
    "AuditResult",
    "AuditSummary",
    "AuditedAttribute",
    "AuditedClass",
    "Balance",
    "Band",
    "BlamedIncident",
    "Certainty",
    "Change",
    "Changes",
    "ClassIndices",
    "ClassOffset",
    "ClassScores",
    "Clearance",
    "CompleteResult",
    "CompleteSummary",
    "Completeness",
    "Convergence",
    "CurvePoint",
    "Cutoff",
    "Damage",
    "Differences",
    "DivisiveItem",
    "EarlierRun",
    "Erasure",
    "EvaluateResult",
    "EvaluateSummary",
    "Explanation",
    "Figures",
    "Gain",
    "Gap",
    "Harmonization",
    "Holdout",
    "Incident",
    "InputRecord",
    "KendallTau",
    "ListLeader",
    "ListPreview",
    "ListedItem",
    "Lists",
    "LogRecord",
    "MethodAccuracy",
    "MethodDamage",
    "Move",
    "NotCleaned",
    "Opinions",
    "Outcome",
    "Pair",
    "PairCounts",
    "Parts",
    "Plan",
    "PreviousAudit",
    "PreviousClass",
    "RankResult",
    "RankSummary",
    "Ranking",
    "RaterAttribute",
    "RaterClass",
    "Record",
    "Remedy",
    "Ring",
    "Run",
    "RunRecord",
    "Score",
    "ScreenOutcome",
    "Screened",
    "Screening",
    "Search",
    "Service",
    "Shift",
    "Shortfall",
    "SizeDamage",
    "SourceRecord",
    "Spread",
    "Standing",
    "Step",
    "Stratum",
    "Subgroup",
    "Summary",
    "Suspects",
    "SuspectsResult",
    "SuspectsSummary",
    "SyntheticIndices",
    "Target",
    "Timeline",
    "Training",
    "Treatment",
    "Trial",
    "TruthAccuracy",
]
