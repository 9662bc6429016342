"""What each command returns, and the `summary.json` of its runs, as typed classes."""

# Written by tools/generate.py. Do not edit.
# fmt: off
# ruff: noqa

from distrep.commands.attack.results import AttackResult
from distrep.commands.attack.results import AttackSummary
from distrep.commands.attack.results import Damage
from distrep.commands.attack.results import MethodDamage
from distrep.commands.attack.results import Outcome
from distrep.commands.attack.results import Shift
from distrep.commands.attack.results import SizeDamage
from distrep.commands.attack.results import Target
from distrep.commands.attack.results import Trial
from distrep.commands.audit.results import AtThreshold
from distrep.commands.audit.results import AttributeScores
from distrep.commands.audit.results import AuditResult
from distrep.commands.audit.results import AuditSummary
from distrep.commands.audit.results import AuditedAttribute
from distrep.commands.audit.results import AuditedClass
from distrep.commands.audit.results import Band
from distrep.commands.audit.results import Check
from distrep.commands.audit.results import ClassScores
from distrep.commands.audit.results import Gap
from distrep.commands.audit.results import Period
from distrep.commands.audit.results import PreviousAudit
from distrep.commands.audit.results import PreviousClass
from distrep.commands.audit.results import Score
from distrep.commands.audit.results import Screened
from distrep.commands.audit.results import Search
from distrep.commands.audit.results import Stratum
from distrep.commands.audit.results import Subgroup
from distrep.commands.complete.results import CompleteResult
from distrep.commands.complete.results import CompleteSummary
from distrep.commands.complete.results import Shortfall
from distrep.commands.complete.results import Step
from distrep.commands.complete.results import Training
from distrep.commands.erase.results import Erasure
from distrep.commands.erase.results import NotCleaned
from distrep.commands.evaluate.results import CurvePoint
from distrep.commands.evaluate.results import EvaluateResult
from distrep.commands.evaluate.results import EvaluateSummary
from distrep.commands.evaluate.results import Gain
from distrep.commands.evaluate.results import Holdout
from distrep.commands.evaluate.results import MethodAccuracy
from distrep.commands.evaluate.results import TruthAccuracy
from distrep.commands.explain.results import Change
from distrep.commands.explain.results import Explanation
from distrep.commands.explain.results import Standing
from distrep.commands.label.results import Category
from distrep.commands.label.results import Consensus
from distrep.commands.label.results import DividedItem
from distrep.commands.label.results import DoubtfulItem
from distrep.commands.label.results import FlaggedRaters
from distrep.commands.label.results import LabelAttribute
from distrep.commands.label.results import LabelResult
from distrep.commands.label.results import LabelSummary
from distrep.commands.label.results import LabelsRecord
from distrep.commands.label.results import Overruled
from distrep.commands.label.results import TruthScore
from distrep.commands.pairs.results import Component
from distrep.commands.pairs.results import PairsResult
from distrep.commands.pairs.results import PairsSummary
from distrep.commands.pairs.results import RaterKinds
from distrep.commands.pairs.results import SideBias
from distrep.commands.pairs.results import VoteRanking
from distrep.commands.pairs.results import VotedItem
from distrep.commands.rank.lists.results import ListLeader
from distrep.commands.rank.lists.results import ListPreview
from distrep.commands.rank.lists.results import Lists
from distrep.commands.rank.results import KendallTau
from distrep.commands.rank.results import ListedItem
from distrep.commands.rank.results import RankResult
from distrep.commands.rank.results import RankSummary
from distrep.commands.rank.results import Ranking
from distrep.commands.suspects.results import BlamedIncident
from distrep.commands.suspects.results import Ring
from distrep.commands.suspects.results import ScreenOutcome
from distrep.commands.suspects.results import Suspects
from distrep.commands.suspects.results import SuspectsResult
from distrep.commands.suspects.results import SuspectsSummary
from distrep.disparity.results import ClassOffset
from distrep.disparity.results import DivisiveItem
from distrep.disparity.results import Gap as DisparityGap
from distrep.disparity.results import Harmonization
from distrep.disparity.results import Opinions
from distrep.disparity.results import Pair
from distrep.disparity.results import PairCounts
from distrep.disparity.results import RaterAttribute
from distrep.disparity.results import RaterClass
from distrep.disparity.results import Say
from distrep.disparity.results import Spread
from distrep.fairness.results import Assessment
from distrep.fairness.results import Balance
from distrep.fairness.results import ClassIndices
from distrep.fairness.results import Completeness
from distrep.fairness.results import Cutoff
from distrep.fairness.results import Differences
from distrep.fairness.results import Figures
from distrep.fairness.results import Remedy
from distrep.fairness.results import Service
from distrep.fairness.results import SyntheticIndices
from distrep.fairness.results import Treatment
from distrep.models.results import Convergence
from distrep.ranking.results import Certainty
from distrep.ranking.results import Changes
from distrep.ranking.results import EarlierRun
from distrep.ranking.results import Leaders
from distrep.ranking.results import Move
from distrep.ranking.results import Parts
from distrep.ranking.results import PlacedItem
from distrep.ranking.results import RankingSummary
from distrep.runtime.plan import Plan
from distrep.runtime.records import InputRecord
from distrep.runtime.records import LogRecord
from distrep.runtime.records import Record
from distrep.runtime.records import RunRecord
from distrep.runtime.records import SourceRecord
from distrep.runtime.records import Summary
from distrep.runtime.run import Run
from distrep.screening.results import Clearance
from distrep.screening.results import Decisions
from distrep.screening.results import Ended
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
    "Category",
    "Certainty",
    "Change",
    "Changes",
    "Check",
    "ClassIndices",
    "ClassOffset",
    "ClassScores",
    "Clearance",
    "CompleteResult",
    "CompleteSummary",
    "Completeness",
    "Component",
    "Consensus",
    "Convergence",
    "CurvePoint",
    "Cutoff",
    "Damage",
    "Decisions",
    "Differences",
    "DisparityGap",
    "DividedItem",
    "DivisiveItem",
    "DoubtfulItem",
    "EarlierRun",
    "Ended",
    "Erasure",
    "EvaluateResult",
    "EvaluateSummary",
    "Explanation",
    "Figures",
    "FlaggedRaters",
    "Gain",
    "Gap",
    "Harmonization",
    "Holdout",
    "Incident",
    "InputRecord",
    "KendallTau",
    "LabelAttribute",
    "LabelResult",
    "LabelSummary",
    "LabelsRecord",
    "Leaders",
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
    "Overruled",
    "Pair",
    "PairCounts",
    "PairsResult",
    "PairsSummary",
    "Parts",
    "Period",
    "PlacedItem",
    "Plan",
    "PreviousAudit",
    "PreviousClass",
    "RankResult",
    "RankSummary",
    "Ranking",
    "RankingSummary",
    "RaterAttribute",
    "RaterClass",
    "RaterKinds",
    "Record",
    "Remedy",
    "Ring",
    "Run",
    "RunRecord",
    "Say",
    "Score",
    "ScreenOutcome",
    "Screened",
    "Screening",
    "Search",
    "Service",
    "Shift",
    "Shortfall",
    "SideBias",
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
    "TruthScore",
    "VoteRanking",
    "VotedItem",
]
