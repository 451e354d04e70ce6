"""stream-ad import"""

from collections import Counter
from datetime import UTC, datetime
from math import isfinite
from typing import TYPE_CHECKING, Annotated

import typer

from stream_ad.cli.options import ConfigFlags, Files, FormFlags, MeterFlags, with_groups

if TYPE_CHECKING:
    from stream_ad.service.history.importer import Imported
    from stream_ad.service.history.preview import MeterPreview, Preview

_METERS_SHOWN = 20  # A screenful.
_HEADINGS = ("Meter", "Read as", "Every", "Readings", "First (UTC)", "Last (UTC)", "Gaps")


@with_groups
def import_(
    files: Files,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show how the files will be read, and write nothing.")
    ] = False,
    rebuild: Annotated[
        bool,
        typer.Option("--rebuild", help="Replay each stored meter whose past or settings change."),
    ] = False,
    *,
    config: ConfigFlags,
    meter: MeterFlags,
    form: FormFlags,
) -> None:
    """Load history into the service's database, alerting nobody. Run it again to resume."""
    from stream_ad.cli.progress import progress_bar
    from stream_ad.files import load_register
    from stream_ad.service.history.importer import import_files
    from stream_ad.service.history.preview import preview_files
    from stream_ad.service.logs import configure_logs

    settings = config.settings()
    configure_logs(settings.log)
    what = (files, form.options(), settings, load_register(settings, meter.overrides()))
    with progress_bar("Dry run" if dry_run else "Import") as progress:
        if dry_run:
            lines = _describe_preview(preview_files(*what, progress=progress), rebuild)
        else:
            lines = _describe_import(import_files(*what, may_rebuild=rebuild, progress=progress))
    typer.echo("\n".join(lines))


def _describe_import(report: "Imported") -> list[str]:
    known = report.readings - report.new
    lines = [
        f"Meters     {report.meters:,}"
        + (f" ({report.rebuilt:,} rebuilt)" if report.rebuilt else ""),
        f"Readings   {report.new:,} new" + (f", {known:,} imported before" if known else ""),
        _rejected(report.rejected),
    ]
    if report.rejected:
        lines += ["", "The service lists the rejected readings at /api/v1/rejections."]
    return lines


def _describe_preview(preview: "Preview", rebuild: bool) -> list[str]:
    lines = []
    for layout in preview.layouts:
        lines.append(f"{layout.name}: {layout.format}")
        lines += [*_aligned([("", role, how) for role, how in layout.roles.items()]), ""]
    meters, gaps = preview.meters, sum(meter.gaps for meter in preview.meters)
    lines += _aligned([_HEADINGS, *map(_meter_row, meters[:_METERS_SHOWN])])
    if len(meters) > _METERS_SHOWN:
        lines.append(f"and {len(meters) - _METERS_SHOWN:,} more")
    lines += [
        "",
        f"Meters     {len(meters):,} in {len({m.key.store for m in meters}):,} store(s)",
        f"Readings   {sum(m.readings for m in meters):,}, with {gaps:,} gap(s)",
        _rejected(preview.rejected),
    ]
    if climbing := ["/".join(m.key) for m in meters if m.looks_like_register]:
        others = f" and {len(climbing) - 1:,} more" if len(climbing) > 1 else ""
        lines += [
            "",
            f"Warning: the values of {climbing[0]}{others} almost only rise, as a register's do. "
            "If they are counter readings, add --kind register.",
        ]
    if preview.refusal and not rebuild:
        lines += ["", f"Warning: the import would be refused. {preview.refusal}"]
    return [*lines, "", "Nothing was written."]


def _meter_row(meter: "MeterPreview") -> tuple[str, ...]:
    spec = meter.spec
    first, last = (
        f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M}" if isfinite(time) else "-"
        for time in (meter.first, meter.last)
    )
    return (
        "/".join(meter.key),
        f"{spec.kind}, {spec.unit}, {spec.timezone}",
        f"{meter.cadence / 60:g} min" if meter.cadence else "-",
        f"{meter.readings:,}",
        first,
        last,
        f"{meter.gaps:,} (up to {meter.longest_gap / 3600:,.1f} h)" if meter.gaps else "0",
    )


def _aligned(rows: list[tuple[str, ...]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _rejected(reasons: Counter[str]) -> str:
    detail = ", ".join(f"{n:,} {reason.replace('_', ' ')}" for reason, n in reasons.most_common())
    return f"Rejected   {reasons.total():,}" + (f" ({detail})" if detail else "")
