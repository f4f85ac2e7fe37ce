# The simulated plant, the service, Prometheus and Grafana. docs/deploy.md says how to start it.
name: softgauge

x-contained: &contained
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: { driver: local }

x-softgauge: &softgauge
  <<: *contained
  build: ..
  init: true
  read_only: true
  tmpfs: [/tmp]

services:
  simulator:
    <<: *softgauge
    command: [simulate, --url, "opc.tcp://simulator:4840", --history, /var/lib/softgauge/past.csv]
    volumes: ["past:/var/lib/softgauge"]
    healthcheck:
      test: [CMD, test, -s, /var/lib/softgauge/past.csv]
      interval: 5s
      start_period: 2m

  softgauge:
    <<: *softgauge
    # A new volume first gets the simulated past, so that there is something to train on.
    entrypoint: [sh, -ec]
    command:
      - |
        [ -e /var/lib/softgauge/softgauge.sqlite ] || softgauge import /etc/softgauge/plant.toml /past/past.csv
        exec softgauge serve /etc/softgauge/plant.toml
    depends_on:
      simulator: { condition: service_healthy }
    environment:
      SOFTGAUGE_TOKEN: ${SOFTGAUGE_TOKEN:?put it in deploy/.env}
      SOFTGAUGE_READ_TOKEN: ${SOFTGAUGE_READ_TOKEN:?put it in deploy/.env}
    ports: ["127.0.0.1:8000:8000"]
    stop_grace_period: 30s
    volumes:
      - ./plant.toml:/etc/softgauge/plant.toml:ro
      - state:/var/lib/softgauge
      - past:/past:ro

  prometheus:
    <<: *contained
    image: docker.io/prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    secrets: [read_token]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - metrics:/prometheus

  grafana:
    <<: *contained
    image: docker.io/grafana/grafana:11.6.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?put it in deploy/.env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/operators.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana

secrets:
  read_token: { environment: SOFTGAUGE_READ_TOKEN }

volumes:
  grafana:
  metrics:
  past:
  state:
