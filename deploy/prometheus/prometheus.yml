global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - monitor.rules.yml
  # Only if stream-ad does not send its alerts itself, through alerts.alertmanagers:
  # - incident.rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: [alertmanager:9093]

scrape_configs:
  # The rules and dashboards expect one installation, under this job's name.
  - job_name: stream-ad
    authorization:
      credentials_file: /etc/stream-ad/prometheus-token
    dns_sd_configs:
      - names: [worker, learner, web]  # Each name gives the addresses of all its containers.
        type: A
        port: 8000
        refresh_interval: 15s
