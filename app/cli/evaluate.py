"""`rascan evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rascan.cli.analysis import AnalysisCommand, Outputs, paragraph, report_options, show
from rascan.cli.options import PATH, common_options
from rascan.cli.output import progress, say
from rascan.cli.tables import column_options, read_rows, row_options

if TYPE_CHECKING:
    from rascan.acquisition.archive import Archive
    from rascan.classify import Form, Model, Study
    from rascan.classify.evaluation import Cases, Evaluation, Validation
    from rascan.classify.evaluation.protocols import Protocol

form_option = click.option(
    "--form",
    type=click.Choice(["log", "plain"], case_sensitive=False),
    help="Changes as ratios, or the paper's plain differences and two-class model.  [default: log]",
)


@click.command(cls=AnalysisCommand)
@click.argument("table", type=PATH, required=False)
@click.option(
    "--label", metavar="COL", help="The table's column to predict, or the archive's field."
)
@click.option("--positive", metavar="VALUE", multiple=True, help="Its yes, if not yes or 1.")
@click.option(
    "--group",
    metavar="COL",
    help="The patient, whose rows stay in one fold; or none.  [default: it is sought]",
)
@column_options
@row_options
@click.option("--simulated", is_flag=True, help="Simulate a study of the paper's size instead.")
@click.option("--model", metavar="NAME", help="Test this model on patients that it has not seen.")
@click.option("--by-site", is_flag=True, help="Train without each site in turn, and test on it.")
@click.option(
    "--protocol",
    type=click.Choice(["patients", "paper"], case_sensitive=False),
    help="Five folds of whole patients (the default), or the paper's 36 folds.",
)
@click.option(
    "--methods",
    metavar="KEY,...",
    help="Only some of gpr, gpr-crossval, gpc, glm, glm-3, svm-linear, svm-linear-3, svm-gaussian.",
)
@click.option(
    "--mcmc/--no-mcmc",
    default=None,
    help="Whether to run gpc, which is slow.  [default: if named, or by the paper's protocol]",
)
@click.option(
    "--repeats",
    type=click.IntRange(1, 100),
    help="Of the five folds.  [default: 10; fewer above 150 rows]",
)
@click.option(
    "--seed",
    type=click.IntRange(0),
    default=0,
    help="Gives other splits, and other --simulated patients.",
)
@form_option
@report_options
@common_options
def main(
    table: Path | None,
    label: str | None,
    simulated: bool,
    model: str | None,
    by_site: bool,
    protocol: "Protocol | None",
    methods: str | None,
    mcmc: bool | None,
    repeats: int | None,
    seed: int,
    form: "Form | None",
    report: Path | None,
    figures: Path | None,
    as_json: bool,
    home: Path,
    **about_table: Any,
) -> None:
    """Test the station's model and the paper's classifiers on the archive's graded joints.

    A joint has improved if its grade fell since the baseline. With a TABLE, compare the paper's
    classifiers on that instead.
    """
    if table is None and (given := [name for name, value in about_table.items() if value]):
        raise click.UsageError(f"--{given[0]} needs a TABLE.")
    if table and (simulated or form or model or by_site):
        raise click.UsageError(
            "--simulated, --form, --model and --by-site do not apply to a TABLE."
        )
    if table and not label:
        raise click.UsageError("Name the TABLE's column to predict with --label.")
    if simulated and (label or by_site):
        raise click.UsageError("A --simulated study has one site, and no field but the grade.")
    if model and form:
        raise click.UsageError("--model has its own form: leave out --form.")
    if (model or by_site) and (protocol or methods or mcmc or repeats):
        raise click.UsageError(
            "--model and --by-site test the station's model alone: leave out --protocol, "
            "--methods, --mcmc and --repeats."
        )
    outputs = Outputs([table] if table else [], seed, report, figures)

    from rascan.classify import DEFAULT_FORM
    from rascan.classify.evaluation import evaluate, validate_by_site, validate_model

    data: Cases | Study
    if table:
        data = _read(table, label=label, **about_table)
    else:
        data, fixed = _study_and_model(home, simulated, seed, label, model)
        outputs.fingerprint(data.fingerprint)
        if fixed or by_site:
            with progress("Testing") as advance:
                found = (
                    validate_model(data, fixed, seed)
                    if fixed
                    else validate_by_site(data, form or DEFAULT_FORM, seed, advance)
                )
            (outputs.print_json if as_json else print_validation)(found)
            finish_validation(found, outputs, "evaluate")
            return
    with progress("Cross-validating") as advance:
        result = evaluate(
            data,
            protocol or "patients",
            methods=methods.replace(",", " ").split() if methods else None,
            mcmc=mcmc,
            form=form,
            repeats=repeats,
            seed=seed,
            progress=advance,
        )
    (outputs.print_json if as_json else _print_evaluation)(result)
    _finish_evaluation(result, outputs)


def archive_study(archive: "Archive", label: str | None) -> "Study":
    """The archive's follow-ups that have this field of a joint, by default the grade."""
    from rascan.acquisition.followup.graded_study import graded_study

    return graded_study(archive.view, label, archive.protocol)


def print_validation(result: "Validation") -> None:
    from rascan.reports import validation_text as text

    paragraph(text.overview(result.data))
    paragraph(text.conclusion(result))
    show(text.design(result), text.agreement_grid(result))
    show(text.VERDICTS, text.verdicts_grid(result))
    if result.repeatability:
        show("From repeat scans:", text.repeatability_grid(result.repeatability))
    else:
        paragraph(
            "Repeatability: not yet measured. Until some joints are scanned twice at one visit, a "
            "model must infer their scatter, and its intervals are wider."
        )


def finish_validation(result: "Validation", outputs: Outputs, command: str) -> None:
    """Say the cautions, last so that they are seen, and write the report."""
    from rascan.reports.validation_text import cautions

    for message in cautions(result):
        say(message)
    if outputs.wants_report:
        from rascan.reports.validation import validation_report

        outputs.write(validation_report(result, command))


def _print_evaluation(result: "Evaluation") -> None:
    from rascan.reports import evaluation_text as text
    from rascan.reports.validation_text import overview

    if result.validation:
        print_validation(result.validation)
        paragraph(f"The paper's methods, on improved or not{text.form(result)}:")
    else:
        paragraph(overview(result.data))
    show(text.protocol(result), text.methods_grid(result))
    paragraph(text.conclusion(result))
    paragraph(text.outlook(result))


def _finish_evaluation(result: "Evaluation", outputs: Outputs) -> None:
    from rascan.reports.evaluation_text import cautions

    for message in cautions(result):
        say(message)
    if outputs.wants_report:
        from rascan.reports.evaluation import evaluation_report

        outputs.write(evaluation_report(result))


def _read(path: Path, sheet: str | None, where: tuple[str, ...], **roles: Any) -> "Cases":
    from rascan.classify.evaluation.table_cases import table_cases

    return table_cases(read_rows(path, sheet, where), **roles)


def _study_and_model(
    home: Path, simulated: bool, seed: int, label: str | None, name: str | None
) -> tuple["Study", "Model | None"]:
    """The study to test on, and the named model, which also chooses the field."""
    from rascan.acquisition.archive import Archive
    from rascan.acquisition.archive.models import load_model

    if simulated:
        from rascan.acquisition.simulated_study import simulated_study

        model = load_model(name, home / "models") if name else None
        with progress("Scanning simulated joints") as advance:
            return simulated_study(seed=seed, progress=advance), model
    with Archive(home) as archive, progress("Reading"):
        model = archive.models.load(name) if name else None
        return archive_study(archive, label or (model.scale if model else None)), model
