# Run with: promtool test rules alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a silent meter is stale while the plant runs, even if it stutters
    interval: 1m
    input_series:
      - { series: 'softgauge_period_seconds{sensor="ash"}', values: 60x60 }
      - { series: 'softgauge_data_age_seconds{sensor="ash"}', values: 0x30 60+60x29 }
      - { series: 'softgauge_stopped{sensor="ash"}', values: 0x25 1 1 0x32 }
      - { series: 'softgauge_quality{sensor="ash", quality="bad"}', values: 0x39 1x20 }
    alert_rule_test:
      - { eval_time: 39m, alertname: SoftgaugeSensorStale }
      - eval_time: 42m
        alertname: SoftgaugeSensorStale
        exp_alerts:
          - exp_labels: { sensor: ash, severity: warning }
            exp_annotations: { summary: "ash has no fresh reading of its target, though the plant is running." }
      - { eval_time: 60m, alertname: SoftgaugeNoForecast }

  - name: a doubted meter is raised at once, and a passing hold only if it lasts
    interval: 1m
    input_series:
      - { series: 'softgauge_reason{sensor="ash", reason="jump", tag="raw_ash"}', values: 1x20 stale }
      - { series: 'softgauge_reason{sensor="ash", reason="inconsistent", tag="clean_ash"}', values: _x21 1x20 }
    alert_rule_test:
      - { eval_time: 8m, alertname: SoftgaugeLoopHeld }
      - { eval_time: 20m, alertname: SoftgaugeMeterDoubted }
      - eval_time: 12m
        alertname: SoftgaugeLoopHeld
        exp_alerts:
          - exp_labels: { sensor: ash, severity: warning }
            exp_annotations: { summary: "ash is held by an instrument or a change that it doubts. The page says why." }
      - eval_time: 22m
        alertname: SoftgaugeMeterDoubted
        exp_alerts:
          - exp_labels: { sensor: ash, tag: clean_ash, severity: critical }
            exp_annotations: { summary: "clean_ash and the inputs of ash disagree. There is no advice: take a sample." }

  - name: a stop and the empty belt after it raise nothing but the limit alerts
    interval: 1m
    input_series:
      - { series: 'softgauge_period_seconds{sensor="ash"}', values: 60x130 }
      - { series: 'softgauge_stopped{sensor="ash"}', values: 1x89 0x40 }
      - { series: 'softgauge_data_age_seconds{sensor="ash"}', values: 0+60x106 0x23 }
      - { series: 'softgauge_quality{sensor="ash", quality="bad"}', values: 1x106 0x23 }
      - { series: 'softgauge_measured{sensor="ash"}', values: 12x89 }
      - { series: 'softgauge_spec_high{sensor="ash"}', values: 11.3x130 }
    alert_rule_test:
      - { eval_time: 60m, alertname: SoftgaugeSensorStale }
      - { eval_time: 106m, alertname: SoftgaugeSensorStale }
      - { eval_time: 60m, alertname: SoftgaugeNoForecast }
      - { eval_time: 4m, alertname: SoftgaugeMeasuredOutOfSpec }
      - eval_time: 60m
        alertname: SoftgaugeMeasuredOutOfSpec
        exp_alerts:
          - exp_labels: { sensor: ash, severity: critical }
            exp_annotations: { summary: ash measures out of specification. }

  - name: only the target's own maintenance excuses a sensor
    interval: 1m
    input_series:
      - { series: 'softgauge_sensor_info{sensor="ash", target="clean_ash"}', values: 1x40 }
      - { series: 'softgauge_period_seconds{sensor="ash"}', values: 60x40 }
      - { series: 'softgauge_data_age_seconds{sensor="ash"}', values: 0+60x40 }
      - { series: 'softgauge_reason{sensor="ash", reason="maintenance", tag="clean_ash"}', values: 1x20 stale }
      - { series: 'softgauge_reason{sensor="ash", reason="maintenance", tag="density"}', values: 1x40 }
    alert_rule_test:
      - { eval_time: 20m, alertname: SoftgaugeSensorStale }
      - eval_time: 30m
        alertname: SoftgaugeSensorStale
        exp_alerts:
          - exp_labels: { sensor: ash, severity: warning }
            exp_annotations: { summary: "ash has no fresh reading of its target, though the plant is running." }

  - name: a sensor that has never had a reading gives no forecast
    interval: 1m
    input_series:
      - { series: 'softgauge_quality{sensor="ash", quality="bad"}', values: 1x20 }
      - { series: 'softgauge_stopped{sensor="ash"}', values: 0x20 }
    alert_rule_test:
      - { eval_time: 9m, alertname: SoftgaugeNoForecast }
      - eval_time: 11m
        alertname: SoftgaugeNoForecast
        exp_alerts:
          - exp_labels: { sensor: ash, severity: warning }
            exp_annotations: { summary: ash gives no forecast. The page says why. }

  - name: low skill must last, and rest on enough forecasts
    interval: 1m
    input_series:
      - { series: 'softgauge_skill_ratio{sensor="ash"}', values: -0.2x70 }
      - { series: 'softgauge_scored_forecasts{sensor="ash"}', values: 720x70 }
      - { series: 'softgauge_skill_ratio{sensor="new"}', values: -0.2x70 }
      - { series: 'softgauge_scored_forecasts{sensor="new"}', values: 30+1x70 }
      - { series: 'softgauge_skill_ratio{sensor="fine"}', values: 0.1x70 }
      - { series: 'softgauge_scored_forecasts{sensor="fine"}', values: 720x70 }
    alert_rule_test:
      - { eval_time: 59m, alertname: SoftgaugeLowSkill }
      - eval_time: 65m
        alertname: SoftgaugeLowSkill
        exp_alerts:
          - exp_labels: { sensor: ash, severity: warning }
            exp_annotations: { summary: ash forecasts worse than repeating its last reading. }

  - name: two failed jobs are failing training, but one is not, and nor are refusals
    interval: 1m
    input_series:
      - { series: 'softgauge_training_jobs_total{sensor="ash", outcome="failed"}', values: 0x199 1x59 2x59 }
      - { series: 'softgauge_training_jobs_total{sensor="fine", outcome="refused"}', values: 0+1x319 }
    alert_rule_test:
      - { eval_time: 255m, alertname: SoftgaugeTrainingFailing }
      - eval_time: 275m
        alertname: SoftgaugeTrainingFailing
        exp_alerts:
          - exp_labels: { sensor: ash, severity: warning }
            exp_annotations: { summary: Training of ash keeps failing. The service's log says why. }

  - name: the forecast at the full horizon is held to both limits, without chatter
    interval: 1m
    input_series:
      - series: 'softgauge_out_of_spec_in_seconds{sensor="ash"}'
        values: _ 480 480 stale _x6 480x4 stale 480 480 stale _x12 480x9
    alert_rule_test:
      - { eval_time: 2m, alertname: SoftgaugeForecastOutOfSpec }
      - { eval_time: 9m, alertname: SoftgaugeForecastOutOfSpec }
      - eval_time: 15m
        alertname: SoftgaugeForecastOutOfSpec
        exp_alerts: &forecast
          - exp_labels: { sensor: ash, severity: warning }
            exp_annotations: { summary: ash is forecast to be out of specification in 8m 0s. }
      - { eval_time: 28m, alertname: SoftgaugeForecastOutOfSpec }
      - { eval_time: 36m, alertname: SoftgaugeForecastOutOfSpec, exp_alerts: *forecast }

  - name: a constraint is breached by its own tag
    interval: 1m
    input_series:
      - { series: 'softgauge_constraint_high{sensor="underflow", tag="torque"}', values: 60x10 }
      - { series: 'softgauge_input{sensor="underflow", tag="torque"}', values: 70x10 }
      - { series: 'softgauge_input{sensor="underflow", tag="flow"}', values: 70x10 }
    alert_rule_test:
      - { eval_time: 2m, alertname: SoftgaugeConstraintBreached }
      - eval_time: 4m
        alertname: SoftgaugeConstraintBreached
        exp_alerts:
          - exp_labels: { sensor: underflow, tag: torque, severity: critical }
            exp_annotations: { summary: "torque is past its limit, which holds back the advice of underflow." }

  - name: a restart is not an outage
    interval: 1m
    input_series:
      - { series: 'up{job="softgauge"}', values: 1 0 0 1x6 0x9 }
    alert_rule_test:
      - { eval_time: 2m, alertname: SoftgaugeDown }
      - eval_time: 13m
        alertname: SoftgaugeDown
        exp_alerts:
          - exp_labels: { job: softgauge, severity: critical }
            exp_annotations: { summary: "softgauge does not answer, or refuses the read token." }

  - name: a link is lost when it is down or keeps dropping, but not for one reconnect
    interval: 1m
    input_series:
      - { series: 'softgauge_source_connected{source="dcs"}', values: 1x4 0 1x4 0 0 0 1 0 0 0 1 0 0 }
      - { series: 'softgauge_output_connected{output="scada"}', values: 1x4 0 1x4 0x9 }
    alert_rule_test:
      - { eval_time: 7m, alertname: SoftgaugeSourceLost }
      - { eval_time: 7m, alertname: SoftgaugeOutputLost }
      - eval_time: 18m
        alertname: SoftgaugeSourceLost
        exp_alerts:
          - exp_labels: { source: dcs, severity: critical }
            exp_annotations: { summary: The source dcs is not connected. }
      - eval_time: 18m
        alertname: SoftgaugeOutputLost
        exp_alerts:
          - exp_labels: { output: scada, severity: critical }
            exp_annotations: { summary: The output scada is not connected. }

  - name: writes that keep being refused, but not one
    interval: 1m
    input_series:
      - { series: 'softgauge_output_failing_sensors{output="loop"}', values: 0 1 0x4 1x9 }
    alert_rule_test:
      - { eval_time: 4m, alertname: SoftgaugeOutputRefused }
      - eval_time: 11m
        alertname: SoftgaugeOutputRefused
        exp_alerts:
          - exp_labels: { output: loop, severity: critical }
            exp_annotations: { summary: "Writes through the output loop are refused. The service's log says why." }

  - name: a disk that is nearly full or filling fast, but not one that is steady
    interval: 1m
    input_series:
      - { series: 'softgauge_disk_size_bytes{instance="full"}', values: 10000x60 }
      - { series: 'softgauge_disk_free_bytes{instance="full"}', values: 500x60 }
      - { series: 'softgauge_disk_size_bytes{instance="filling"}', values: 10000x60 }
      - { series: 'softgauge_disk_free_bytes{instance="filling"}', values: 3500-2x60 }
      - { series: 'softgauge_disk_size_bytes{instance="steady"}', values: 10000x60 }
      - { series: 'softgauge_disk_free_bytes{instance="steady"}', values: 2000x60 }
    alert_rule_test:
      - { eval_time: 25m, alertname: SoftgaugeDiskFilling }
      - eval_time: 40m
        alertname: SoftgaugeDiskFilling
        exp_alerts:
          - exp_labels: { instance: full, severity: warning }
            exp_annotations: &disk { summary: "The state folder's disk is nearly full, or will be within two days." }
          - exp_labels: { instance: filling, severity: warning }
            exp_annotations: *disk

  - name: a storage fault must outlast a retry
    interval: 1m
    input_series:
      - { series: softgauge_storage_fault, values: 0 1 0x3 1x9 }
    alert_rule_test:
      - { eval_time: 1m, alertname: SoftgaugeStorageFault }
      - eval_time: 9m
        alertname: SoftgaugeStorageFault
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: "The state folder cannot be written. Forecasts go on, but nothing is stored." }

  - name: a limit that is unknown cannot be crossed, so that is said
    interval: 1m
    input_series:
      - { series: 'softgauge_spec_unknown{sensor="ash"}', values: 0x9 1x30 }
    alert_rule_test:
      - { eval_time: 20m, alertname: SoftgaugeSpecUnknown }
      - eval_time: 30m
        alertname: SoftgaugeSpecUnknown
        exp_alerts:
          - exp_labels: { sensor: ash, severity: warning }
            exp_annotations: { summary: A limit of ash follows a tag that has no good reading. }

  - name: The laboratory finds one meter adrift, and is late for a sensor that has none
    interval: 1m
    input_series:
      - { series: 'softgauge_reason{sensor="ash", reason="meter_drift", tag="clean_ash"}', values: _x3 1x20 }
      - { series: 'softgauge_reason{sensor="line2", reason="lab_overdue"}', values: 1x20 }
    alert_rule_test:
      - { eval_time: 1m, alertname: SoftgaugeMeterDrifted }
      - { eval_time: 5m, alertname: SoftgaugeLabWanting }
      - eval_time: 5m
        alertname: SoftgaugeMeterDrifted
        exp_alerts:
          - exp_labels: { sensor: ash, tag: clean_ash, severity: critical }
            exp_annotations: { summary: "The laboratory and the meter of clean_ash disagree. Recalibrate the meter." }
      - eval_time: 12m
        alertname: SoftgaugeLabWanting
        exp_alerts:
          - exp_labels: { sensor: line2, severity: warning }
            exp_annotations: { summary: "line2 needs a laboratory result, or its newest one confirmed or corrected." }
