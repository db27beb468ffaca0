"""The melanoma commands' results as text for a terminal."""

import textwrap
from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from rascan.cli.output import print_table, printable
from rascan.companions.melanoma.models.disagreement import Cause
from rascan.companions.melanoma.models.judgment import Method, Role
from rascan.core.plain import number_of
from rascan.reports import melanoma_text as text
from rascan.reports.grid import Grid

if TYPE_CHECKING:
    from rascan.companions.melanoma.analysis import Analysis, ReaderResult
    from rascan.companions.melanoma.models.compliance import Compliance
    from rascan.companions.melanoma.models.explain import LesionExplanation, PairExplanation

_MAX_PAIRS = 28


def print_analysis(analysis: "Analysis") -> None:
    if analysis.synthetic:
        _line(text.SYNTHETIC)
    readers = len(analysis.readers)
    _line(
        f"{analysis.table}: {number_of(readers, 'reader')}, {analysis.lesions} lesions, "
        f"{len(analysis.findings)} findings. Positive verdict: {analysis.positive}."
    )
    if analysis.disagreement_totals:
        _line(text.disagreement_summary(analysis.disagreement_totals))
    _table(
        "Predicting each reader's verdict: cross-validated AUC (number of findings)",
        text.models_grid(analysis),
    )
    for reader in analysis.readers:
        _print_reader(reader, (analysis.negative, analysis.positive))
    if analysis.agreement:
        _table("Agreement between readers (95% interval)", text.agreement_grid(analysis.agreement))
        _table("Why verdicts differ (lesions)", text.pairs_grid(analysis, _MAX_PAIRS))
    if any(reader.accuracy for reader in analysis.readers):
        _table("Against histology (95% interval)", text.histology_grid(analysis))
    if analysis.experience:
        _table("By experience", text.experience_grid(analysis))
        _line(text.EXPERIENCE)


def print_explanation(explanation: "LesionExplanation") -> None:
    names = explanation.negative, explanation.positive
    if explanation.synthetic:
        _line(text.SYNTHETIC)
    _line(f"Lesion {explanation.lesion}")
    for verdict in True, False:
        if readers := [name for name, given in explanation.verdicts.items() if given == verdict]:
            _line(f"{names[verdict]}: {', '.join(readers)}", 2)
    if len(set(explanation.verdicts.values())) == 1:
        _line("They agree, so there is nothing to explain.")
    for reader, reason in explanation.without_rules.items():
        _line(f"{reader} cannot be compared, having {reason}.")
    for pair in explanation.pairs:
        _print_pair(pair, names)


def _print_reader(reader: "ReaderResult", verdicts: tuple[str, str]) -> None:
    _heading(reader.name + (f" ({reader.experience})" if reader.experience else ""))
    if reader.not_modelled:
        _line(f"Not modelled: {reader.not_modelled}.", 2)
    for note in reader.notes:
        _line(note, 2)
    if (judgment := reader.judgment) and (explanation := judgment.explanation):
        stability = judgment.models[Method.USED].stability
        used = (f"{name} ({stability.get(name, 0):.0%})" for name in judgment.used)
        _list("Uses (share of resamples)", used)
        for role in Role.REDUNDANT, Role.NO_INFLUENCE:
            names = (name for name, found in judgment.influences.items() if found.role is role)
            _list(role.capitalize(), names)
        _line(f"Rules (R² {explanation.r_squared:.2f} against the model on unseen lesions):", 2)
        for rule in explanation.rules:
            condition = "If " + " and ".join(rule.conditions) if rule.conditions else "Always"
            _line(f"{condition} -> {verdicts[rule.positive]} ({rule.followed}/{rule.lesions})", 4)
            for caveat in rule.caveats:
                _line(f"but with {caveat.condition} only in {caveat.followed}/{caveat.lesions}", 8)
    if reader.compliance:
        _print_compliance(reader.compliance)


def _print_compliance(compliance: "Compliance") -> None:
    _line(f"Declares: {compliance.guideline}", 2)
    _list("Named but not seen to be used", compliance.named_but_unused, 4)
    _list("Used but not named", compliance.used_but_not_named, 4)
    _list("Criteria with no finding used", compliance.criteria_unused, 4)
    absent = (title for title in compliance.not_recorded if title not in compliance.score_lacks)
    _list("Not in the table", absent, 4)
    _list("No score, for want of", compliance.score_lacks, 4)
    if (score := compliance.score) and score.lesions:
        followed = format(score.followed, ".0%")
        _line(f"Verdicts follow its score in {followed} of {score.lesions} lesions.", 4)
    elif score:
        _line("No score: every lesion has a criterion that was not determined.", 4)


def _print_pair(pair: "PairExplanation", verdicts: tuple[str, str]) -> None:
    first, second = pair.sides
    headline = {
        Cause.SAW: "they saw different things",
        Cause.WEIGHED: "they weigh the same things differently",
        Cause.BOTH: "what they saw and how they weigh it both play a part",
        Cause.UNEXPLAINED: "the models do not explain it",
    }
    _heading(f"{first.reader} and {second.reader}: {headline[pair.cause]}")
    for side, other in (first, second), (second, first):
        said = f"{side.reader} said {verdicts[side.verdict]}"
        if side.model_on_own_findings != side.verdict:
            _line(f"{said}, against their own usual rules.", 2)
        else:
            still = "still " * (side.model_on_others_findings == side.verdict)
            verdict = verdicts[side.model_on_others_findings]
            _line(f"{said}, and with {other.reader}'s findings would {still}say {verdict}.", 2)
    click.echo()
    rows = []
    for sighting in pair.findings:
        users = [side.reader for side, used in zip(pair.sides, sighting.used, strict=True) if used]
        rows.append([sighting.finding, *sighting.recorded, "both" if users[1:] else users[0]])
    print_table(["Finding", first.reader, second.reader, "Used by"], rows)


def _table(title: str, grid: Grid) -> None:
    _heading(title)
    print_table(grid.header, grid.rows)


def _heading(title: str) -> None:
    click.echo()
    _line(title, bold=True)


def _list(title: str, names: Iterable[str], indent: int = 2) -> None:
    if joined := "; ".join(names):
        _line(f"{title}: {joined}", indent)


def _line(words: str, indent: int = 0, bold: bool = False) -> None:
    words = printable(words)
    margin = " " * indent
    wrapped = textwrap.fill(
        words, 100, initial_indent=margin, subsequent_indent=margin + "    ", break_on_hyphens=False
    )
    click.secho(wrapped, bold=bold or None)
