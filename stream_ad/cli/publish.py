"""stream-ad publish"""

from collections import Counter

import typer

from stream_ad.cli.options import ConfigFlags, Files, FormFlags, MeterFlags, with_groups


@with_groups
def publish(files: Files, *, config: ConfigFlags, meter: MeterFlags, form: FormFlags) -> None:
    """Send files of readings to the Kafka topic, as if they were live."""
    from stream_ad.cli.progress import progress_bar
    from stream_ad.files import load_register, open_readings
    from stream_ad.service.kafka.cluster import Cluster
    from stream_ad.service.kafka.publish import publish as send
    from stream_ad.service.logs import configure_logs

    settings = config.settings()
    configure_logs(settings.log)
    cluster, overrides = Cluster(settings), meter.overrides()
    with (
        open_readings(files, form.options(), load_register(settings, overrides)) as readings,
        progress_bar("Publish") as progress,
    ):
        send(readings, cluster, progress)
    typer.echo(f"Sent {readings.count:,} readings to {cluster.topics['readings']}.")
    if reasons := Counter(readings.rejected["reason"]):
        detail = ", ".join(f"{n:,} {x.replace('_', ' ')}" for x, n in reasons.most_common())
        typer.echo(f"Left out {reasons.total():,} that could not be read ({detail}).")
    if unsent := sorted(overrides.model_fields_set - {"timezone"}):
        typer.echo(f"A record does not carry its {' or '.join(unsent)}: set that for the workers.")
