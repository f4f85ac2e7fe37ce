"""The deployment's files, each checked by its own program."""

import json
import os
import re
import subprocess

import pytest
import yaml

from deploy.grafana.build import files
from softgauge.api.exposition import HELP
from tests.end_to_end.stack import DEPLOY, SECRETS, compose_config, prometheus_config
from tests.support import ROOT, program

RULES = DEPLOY / "prometheus" / "alerts.yml"


def passes(name, *arguments):
    done = subprocess.run([program(name), *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def test_the_dashboards_are_what_their_source_builds():
    stored = {path: path.read_text(encoding="utf-8") for path in files()}
    assert stored == files(), "run python -m deploy.grafana.build"


def test_the_rules_name_only_metrics_that_exist():
    assert set(re.findall(r"(?<!:)\bsoftgauge_(\w+)", RULES.read_text())) <= HELP.keys()


def test_each_alert_is_in_the_manual_and_is_tested_both_quiet_and_firing():
    rules = [rule for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"]]
    alerts = {rule["alert"] for rule in rules if "alert" in rule}
    tests = yaml.safe_load(RULES.with_name("alerts.test.yml").read_text())["tests"]
    checks = {(each["alertname"], "exp_alerts" in each) for test in tests for each in test["alert_rule_test"]}
    assert checks == {(alert, firing) for alert in alerts for firing in (False, True)}
    manual = (ROOT / "docs" / "monitoring.md").read_text(encoding="utf-8")
    assert set(re.findall(r"`(Softgauge\w+)`", manual)) == alerts


@pytest.mark.full
def test_promtool_accepts_the_config_and_passes_the_alerts_tests(tmp_path):
    passes("promtool", "check", "config", prometheus_config(tmp_path))
    passes("promtool", "test", "rules", RULES.with_name("alerts.test.yml"))


@pytest.mark.full
def test_compose_publishes_on_loopback_only_and_mounts_files_that_exist():
    services = json.loads(compose_config(SECRETS).stdout)["services"]
    assert services.keys() == {"simulator", "softgauge", "prometheus", "grafana"}
    assert {port["host_ip"] for each in services.values() for port in each.get("ports", ())} == {"127.0.0.1"}
    assert services["softgauge"]["read_only"]
    binds = [mount for each in services.values() for mount in each["volumes"] if mount["type"] == "bind"]
    assert binds
    assert all((DEPLOY / mount["source"]).exists() and mount["read_only"] for mount in binds)


@pytest.mark.full
@pytest.mark.parametrize("secret", SECRETS)
def test_compose_has_no_default_for_a_secret(secret):
    refused = compose_config(SECRETS | {secret: ""})
    assert refused.returncode != 0
    assert secret in refused.stderr


@pytest.mark.full
def test_systemd_accepts_the_unit_and_finds_it_hardened(tmp_path):
    unit, text = tmp_path / "softgauge.service", (DEPLOY / "systemd" / "softgauge.service").read_text()
    unit.write_text(text.replace("/opt/softgauge/bin/softgauge", program("true")))  # it must exist
    assert unit.name not in passes("systemd-analyze", "verify", unit).stderr  # an unknown key only warns
    passes("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)


@pytest.mark.full
def test_the_wrapper_gives_a_command_the_secrets_that_its_user_cannot_read(tmp_path):
    if os.geteuid():
        pytest.skip("it needs root")
    secrets = tmp_path / "secrets.env"
    secrets.write_text("# a comment\n\nA=b=$c `d`\nQUOTED=\"e f\"\nLAST='g'")
    secrets.chmod(0o600)
    text = (DEPLOY / "systemd" / "softgauge").read_text().replace("/etc/softgauge/secrets.env", str(secrets))
    text = text.replace("/opt/softgauge/bin/softgauge", program("sh")).replace("-u softgauge", "-u nobody")
    program("runuser")
    said = passes("sh", "-c", text, "softgauge", "-c", "id -un; printenv A QUOTED LAST").stdout
    assert said.splitlines() == ["nobody", "b=$c `d`", "e f", "g"]
