# Every setting of stream-ad, at its default. Use it with: stream-ad run --config config.yaml
# The environment (STREAM_AD_HTTP__PORT=8080) overrides this file, and --set http.port=8080 overrides both.

database:
  url: sqlite:///stream-ad.db  # Created and migrated at start.

http:
  host: 127.0.0.1
  port: 8000
  # allowed_hosts: [meters.example.com]  # Names by which browsers reach it, besides localhost.

log:
  level: info   # debug, info, warning or error
  format: json  # json or text

readings:
  grace_minutes: 15  # How long an incomplete hour waits for its readings before it is scored.
  max_meters: 100000  # Readings of new meters past this many are refused.

detector:
  name: fleet  # fleet, or the ALBA paper's ssdo, or hst (ssdo on half-space trees)

labels:
  per_day: 5       # Questions for the whole fleet in one calendar day ...
  timezone: UTC    # ... in this zone.
  expire_days: 7   # An unanswered question then leaves the queue.
  strategy: fleet  # fleet, alba, random or top-score
  # For alba only:
  clusters: 5        # Arms per domain.
  reward: cosine     # cosine or entropy
  selection: random  # Within an arm: random or uncertainty

incidents:
  threshold: 0.5  # The score that opens one. Lower finds more faults, and more that are not.

seed: 0

# For every store that does not say otherwise. A store may set any of these, and a meter those from
# kind on. Once a meter has readings, its timezone, kind, unit and stamps hold until it is rebuilt.
defaults:
  # timezone: UTC
  # country: BE            # For public holidays, when stores are expected to look closed.
  # region: BY             # A subdivision with its own holidays, or your own name for an area.
  # opening_days: mon-sun
  # currency: EUR
  # kind: interval         # interval (use per reading), register (a running count) or rate
  # unit: L                # L, m3, kWh, ...; for a rate L/s, m3/h, kW, ...
  # stamps: start          # Whether a stamp marks the start or the end of its interval.
  # cadence: 5             # Minutes between readings, 1 to 60. Learned if not given.
  # modulus: 100000        # The count at which a register wraps to zero.
  # ceiling: 5000          # A value above this is set aside.
  # tariff: 0.005          # The price of one unit (of one L for L/s, of one kWh for kW).
  # idles: false           # For water that flows day and night, which is otherwise a leak.

stores:
  # ghent-02:
  #   timezone: Europe/Brussels
  #   opening_days: mon-sat
  #   meters:
  #     water: {kind: register, unit: m3, tariff: 5.2}
  #     power: {kind: rate, unit: kW, tariff: 0.24}

# The same as a CSV or Excel table, with a row for each store or meter.
# stores_file: stores.csv
