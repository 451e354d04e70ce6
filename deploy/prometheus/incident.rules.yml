# For those who only scrape. It fires the alerts that alerts.alertmanagers would, without their reason.
groups:
  - name: stream-ad-incidents
    rules:
      - alert: StreamAdIncident
        # While the web role cannot be scraped, what was firing goes on, since no fault has ended.
        expr: |
          max by (incident, store, region, meter, kind, severity) (
            stream_ad_incident_alert
            or (ALERTS{alertname="StreamAdIncident", alertstate="firing"} unless on () stream_ad_meters)
          )
        annotations:
          summary: "{{ $labels.kind }} at {{ $labels.store }}, meter {{ $labels.meter }}"
          cost: >-
            {{ with printf "stream_ad_incident_cost{incident=%q}" $labels.incident | query }}
            {{- . | first | value | printf "%.2f" }} {{ . | first | label "currency" }} so far
            {{- end }}
          console: "http://localhost:8000/incidents/{{ $labels.incident }}"
