"""stream-ad backtest"""

from pathlib import Path
from typing import Annotated, Any

import typer

from stream_ad.cli.options import ConfigFlags, Files, FormFlags, MeterFlags, with_groups

_FIGURES = {
    "average_precision": ("Average precision", ".3f"),
    "average_precision_without_labels": ("  without labels", ".3f"),
    "mean_auroc_per_store": ("Mean AUROC per store", ".3f"),
    "faults_with_incident": ("Faults with an incident", ".0%"),
    "false_incidents_per_store_month": ("False incidents per store and month", ".2f"),
}


@with_groups
def backtest(
    files: Files,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")],
    truth: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Marks anomalous readings, to answer questions from."),
    ] = None,
    labels_per_day: Annotated[int | None, typer.Option(help="The fleet's daily budget.")] = None,
    detector: Annotated[
        str | None, typer.Option(metavar="NAME", help="fleet, ssdo, hst or calibrated.")
    ] = None,
    strategy: Annotated[
        str | None, typer.Option(metavar="NAME", help="fleet, alba, random or top-score.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="The same seed gives the same result.")] = None,
    *,
    config: ConfigFlags,
    meter: MeterFlags,
    form: FormFlags,
) -> None:
    """Run files through the monitor, without touching the service."""
    from stream_ad.cli.progress import progress_bar
    from stream_ad.evaluation import backtest as run

    settings = config.settings(
        labels__per_day=labels_per_day,
        labels__strategy=strategy,
        detector__name=detector,
        seed=seed,
    )
    with progress_bar("Backtest") as progress:
        summary = run.backtest(
            files,
            out,
            settings=settings,
            options=form.options(truth),
            overrides=meter.overrides(),
            ask=bool(truth or labels_per_day),
            progress=progress,
        )
    typer.echo("\n".join([*_describe(summary), "", f"Open {out / 'report.html'} for the charts."]))


def _findings(summary: dict[str, Any]) -> list[str]:
    from stream_ad.wording import amount, counted, money, percent

    waste = [amount(value, unit) for unit, value in summary["excess_by_unit"].items()]
    waste += [money(value, currency) for currency, value in summary["cost_by_currency"].items()]
    lines = [f"Waste      {', '.join(waste)}"] if waste else []
    if audit := summary["incident_precision"]:
        lines.append(
            f"Precision  {percent(audit['estimate'])} ({percent(audit['low'])} to "
            f"{percent(audit['high'])}, from {counted(audit['audited'], 'random audit')})"
        )
    if changes := len(summary["new_normal_suggestions"]):
        lines.append(f"To check   {counted(changes, 'lasting change')}: a new normal, or a fault")
    return lines


def _describe(summary: dict[str, Any]) -> list[str]:
    def counted(name: str, parts: str) -> str:
        detail = ", ".join(f"{n:,} {part.replace('_', ' ')}" for part, n in summary[parts].items())
        return f"{name.capitalize():<11}{summary[name]:,}" + (f" ({detail})" if detail else "")

    lines = [
        f"Meters     {summary['meters']:,} in {summary['stores']:,} store(s)",
        f"Readings   {summary['readings']:,}",
        counted("rejected", "rejected_by_reason"),
        f"Hours      {summary['hours']:,} ({summary['hours_scored']:,} scored)",
        counted("incidents", "incidents_by_kind"),
        *_findings(summary),
        counted("questions", "answers"),
    ]
    if summary["hours_scored"] == 0:
        lines += ["", "Every meter is still warming up: scores need one to two weeks of readings."]
    figures = [
        f"  {title:<37}{summary['quality'][name]:{style}}"
        for name, (title, style) in _FIGURES.items()
        if summary.get("quality", {}).get(name) is not None
    ]
    return lines + (
        ["", "Against the truth, after the first 28 days:", *figures] if figures else []
    )
