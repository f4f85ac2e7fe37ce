# The delays suit one-minute sensors. `for` rides out a blip, and `keep_firing_for` a brief recovery.
groups:
  - name: softgauge-sensors
    rules:
      # No reading is expected: the plant is stopped, or was for long enough that its belt may still be
      # empty, or the target's meter is out of service. A plant that only stutters is not excused for long.
      - record: sensor:softgauge_excused:bool
        expr: |
          max by (job, instance, sensor) (
            softgauge_stopped == 1
            or ceil(avg_over_time(softgauge_stopped[30m]) > 0.33)
            or softgauge_reason{reason="maintenance"}
              and on (instance, sensor, tag) label_replace(softgauge_sensor_info, "tag", "$1", "target", "(.*)")
          )

      - alert: SoftgaugeSensorStale
        expr: |
          softgauge_data_age_seconds > 5 * softgauge_period_seconds
          unless on (instance, sensor) sensor:softgauge_excused:bool
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.sensor }} has no fresh reading of its target, though the plant is running."

      - alert: SoftgaugeNoForecast
        expr: |
          max without (quality) (softgauge_quality{quality="bad"}) == 1
          unless on (instance, sensor) sensor:softgauge_excused:bool
          unless on (instance, sensor) softgauge_data_age_seconds > 5 * softgauge_period_seconds
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.sensor }} gives no forecast. The page says why."

      - alert: SoftgaugeMeterDoubted
        expr: max without (reason) (softgauge_reason{reason=~"inconsistent|unanswered"})
        keep_firing_for: 10m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.tag }} and the inputs of {{ $labels.sensor }} disagree. There is no advice: take a sample."

      - alert: SoftgaugeMeterDrifted
        expr: max without (reason) (softgauge_reason{reason="meter_drift"})
        keep_firing_for: 2h
        labels: { severity: critical }
        annotations:
          summary: "The laboratory and the meter of {{ $labels.tag }} disagree. Recalibrate the meter."

      - alert: SoftgaugeLabWanting
        expr: max without (reason, tag) (softgauge_reason{reason=~"lab_overdue|lab_held"})
        for: 10m
        keep_firing_for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.sensor }} needs a laboratory result, or its newest one confirmed or corrected."

      - alert: SoftgaugeLoopHeld
        expr: |
          max without (reason, tag) (
            softgauge_reason{reason=~"jump|frozen|interval_missing"}
            or softgauge_advice_withheld{reason="not_following"}
          )
        for: 10m
        keep_firing_for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.sensor }} is held by an instrument or a change that it doubts. The page says why."

      - alert: SoftgaugeLowSkill
        expr: softgauge_skill_ratio < 0 and softgauge_scored_forecasts >= 240
        for: 1h
        keep_firing_for: 30m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.sensor }} forecasts worse than repeating its last reading."

      - alert: SoftgaugeTrainingFailing
        expr: max without (outcome) (increase(softgauge_training_jobs_total{outcome="failed"}[3h])) > 1.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Training of {{ $labels.sensor }} keeps failing. The service's log says why."

  - name: softgauge-limits
    rules:
      - alert: SoftgaugeForecastOutOfSpec
        expr: softgauge_out_of_spec_in_seconds
        for: 3m
        keep_firing_for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.sensor }} is forecast to be out of specification in {{ $value | humanizeDuration }}."

      - alert: SoftgaugeMeasuredOutOfSpec
        expr: softgauge_measured > softgauge_spec_high or softgauge_measured < softgauge_spec_low
        for: 5m
        keep_firing_for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.sensor }} measures out of specification."

      - alert: SoftgaugeSpecUnknown
        expr: softgauge_spec_unknown == 1 unless on (instance, sensor) softgauge_stopped == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "A limit of {{ $labels.sensor }} follows a tag that has no good reading."

      - alert: SoftgaugeConstraintBreached
        expr: softgauge_input > softgauge_constraint_high or softgauge_input < softgauge_constraint_low
        for: 3m
        keep_firing_for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.tag }} is past its limit, which holds back the advice of {{ $labels.sensor }}."

  - name: softgauge-service
    rules:
      - alert: SoftgaugeDown
        expr: up{job="softgauge"} == 0
        for: 2m
        keep_firing_for: 2m
        labels: { severity: critical }
        annotations:
          summary: "softgauge does not answer, or refuses the read token."

      # A share of the time, so that a link that keeps dropping counts as lost.
      - alert: SoftgaugeSourceLost
        expr: avg_over_time(softgauge_source_connected[4m]) < 0.5
        for: 1m
        keep_firing_for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The source {{ $labels.source }} is not connected."

      - alert: SoftgaugeOutputLost
        expr: avg_over_time(softgauge_output_connected[4m]) < 0.5
        for: 1m
        keep_firing_for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The output {{ $labels.output }} is not connected."

      - alert: SoftgaugeOutputRefused
        expr: softgauge_output_failing_sensors > 0
        for: 3m
        keep_firing_for: 2m
        labels: { severity: critical }
        annotations:
          summary: "Writes through the output {{ $labels.output }} are refused. The service's log says why."

      - alert: SoftgaugeDiskFilling
        expr: |
          softgauge_disk_free_bytes / softgauge_disk_size_bytes < 0.1
          or softgauge_disk_free_bytes / softgauge_disk_size_bytes < 0.4
            and predict_linear(softgauge_disk_free_bytes[6h], 2 * 86400) < 0
        for: 30m
        keep_firing_for: 30m
        labels: { severity: warning }
        annotations:
          summary: "The state folder's disk is nearly full, or will be within two days."

      - alert: SoftgaugeStorageFault
        expr: softgauge_storage_fault == 1
        for: 2m
        keep_firing_for: 5m
        labels: { severity: critical }
        annotations:
          summary: "The state folder cannot be written. Forecasts go on, but nothing is stored."
