apiVersion: 1
providers:
  - name: softgauge
    type: file
    options:
      path: /etc/grafana/dashboards
