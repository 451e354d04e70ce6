#!/bin/sh
# Imports the past of a simulated fleet, and then sends its readings to Kafka as time passes.
set -eu
stores=${FEED_STORES:-50}
past_days=60

if [ ! -f live.parquet ]; then
    today=$(date -u +%F)
    [ -f past.parquet ] || stream-ad simulate past.parquet --stores "$stores" --days "$past_days" \
        --start "$(date -u -d "$today $past_days days ago" +%F)"
    stream-ad import past.parquet
    stream-ad simulate live.parquet --stores "$stores" --days 180 --start "$today"
fi
exec stream-ad publish live.parquet --live
