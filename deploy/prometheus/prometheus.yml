global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: softgauge
    authorization:
      credentials_file: /run/secrets/read_token
    static_configs:
      - targets: ["softgauge:8000"]
