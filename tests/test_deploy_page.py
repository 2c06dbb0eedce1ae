"""The commands of docs/deploy.md. No Docker or systemd runs here, so the command that each would start is run."""

import json
import re
import shlex
import subprocess
import sys
import threading
import tomllib
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import pytest
import yaml
from manual import examples
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from serving import ASKS_HEAT, GLOW, HEAT, commit, environment, serving, until

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/deploy.md").read_text()
SECTIONS = {section.partition("\n")[0]: section for section in PAGE.split("\n## ")}


def block(title):
    (example,) = examples(SECTIONS[title])
    return example.code


@pytest.fixture(autouse=True)
def _installed(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")


def test_each_block_has_a_test_here():
    with_blocks = [title for title, section in SECTIONS.items() if "```" in section]
    assert with_blocks == ["# Install and deploy", "Without network", "Containers", "systemd", "Traces"]


def test_the_page_prints_what_it_shows_and_lists_every_extra(glow):
    assert re.search(r"^\$ glow doctor\n(.*?)```", PAGE, re.M | re.S)[1] in glow("doctor").out
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    rows = re.findall(r"^\| (`.*?`) \|", SECTIONS["Extras"], re.M)
    extras = {*project["project"]["optional-dependencies"], *project["tool"]["glow"]["serving-extras"]}
    assert set(re.findall("`(.*?)`", " ".join(rows))) == extras


def test_the_downloaded_folder_serves_without_network(tmp_path):
    subprocess.run(["bash", "-ec", block("Without network")], cwd=tmp_path, check=True, capture_output=True)
    onnx = re.search(r'`onnx` to `(".*?")`', SECTIONS["Without network"])[1]
    (tmp_path / "glow.toml").write_text(f'[embedder]\nname = "{tmp_path / "minilm"}"\nonnx = {onnx}\n')
    commit(tmp_path, HEAT)
    offline = environment(tmp_path, HF_HUB_OFFLINE="1", HF_HOME=str(tmp_path / "no"), HF_HUB_CACHE=str(tmp_path / "no"))
    assert json.loads(subprocess.check_output([GLOW, "recall", ASKS_HEAT, "--json"], env=offline))["name"] == "heat"


def check_serving(tmp_path, command, variables, tokens):
    """`variables` are moved under `tmp_path`, but for the folder of models."""
    assert command[0].endswith("glow") and command[1] == "serve"
    moved = {name: f"{tmp_path}{path}" for name, path in variables.items() if name not in ("HOME", "HF_HOME")}
    home = Path(moved.pop("GLOW_HOME"))
    home.mkdir(parents=True)
    commit(home, HEAT)
    flags = [word.replace("0.0.0.0", "127.0.0.1") for word in command[2:]]
    with serving(home, *flags, **moved, **{name: name for name in tokens}) as server:
        assert server.http.post("/v1/recall", json={"instruction": ASKS_HEAT}).status_code == 401
        server.http.headers["Authorization"] = "Bearer GLOW_SERVER__WRITE_TOKEN"
        outcome = {"recall_id": server.recall(ASKS_HEAT)["recall_id"], "success": True}
        assert server.http.post("/v1/feedback", json=outcome).json()["added"] == 1


def test_the_containers_get_the_variables_that_they_need_and_their_command_serves(tmp_path):
    exporting, starting = map(shlex.split, block("Containers").splitlines())
    compose = (ROOT / starting[starting.index("-f") + 1]).read_text()
    exported = {pair.partition("=")[0] for pair in exporting[1:]}
    assert exported == set(re.findall(r"\$\{(\w+):\?", compose))
    image = (ROOT / yaml.safe_load(compose)["services"]["replica-1"]["build"]["dockerfile"]).read_text()
    variables = dict(pair.split("=") for pair in re.search("^ENV (.*)", image, re.M)[1].split())
    command = json.loads(re.search("^CMD (.*)", image, re.M)[1])
    check_serving(tmp_path, command, variables, exported - {"WORKSPACE"})


def test_the_images_health_check_fails_until_the_mount_holds_a_library(tmp_path):
    image = (ROOT / "examples/deploy/Dockerfile").read_text().replace("\\\n", "")
    with serving(tmp_path) as server:
        check = re.search("^HEALTHCHECK .*? CMD (.*)", image, re.M)[1].replace("8765", str(httpx.URL(server.url).port))
        run = partial(subprocess.run, ["sh", "-c", check], env=environment(tmp_path), capture_output=True, text=True)
        empty = run()
        assert empty.returncode == 1 and "No library" in empty.stdout
        commit(tmp_path, HEAT)
        assert run().returncode == 0


def test_the_unit_finds_what_the_page_installs_and_its_command_serves(tmp_path):
    steps = block("systemd")
    unit = dict(re.findall(r"^(\w+)=(.*)", (ROOT / re.search(r"cp (\S+)", steps)[1]).read_text(), re.M))
    command = shlex.split(unit["ExecStart"])
    assert f"{Path(command[0]).parent}/pip install" in steps and f"/dev/null {unit['EnvironmentFile']} " in steps
    variables = dict(pair.split("=") for pair in unit["Environment"].split())
    tokens = ["GLOW_SERVER__READ_TOKEN", "GLOW_SERVER__WRITE_TOKEN"]
    check_serving(tmp_path, command, variables, tokens)


def test_the_collector_gets_the_span_of_a_recall(tmp_path):
    names = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            batches = ExportTraceServiceRequest.FromString(body).resource_spans if self.path == "/v1/traces" else []
            names.extend(span.name for batch in batches for scope in batch.scope_spans for span in scope.spans)
            self.send_response(200)
            self.end_headers()

    commit(tmp_path, HEAT)
    with HTTPServer(("127.0.0.1", 0), Collector) as collector:
        threading.Thread(target=collector.serve_forever, daemon=True).start()
        script = (
            block("Traces")
            .replace(":4318", f":{collector.server_port}")
            .replace("opentelemetry-", "exec opentelemetry-")
        )
        assert f"127.0.0.1:{collector.server_port}" in script
        variables = environment(tmp_path, OTEL_BSP_SCHEDULE_DELAY="50", no_proxy="127.0.0.1")
        words = ["bash", "-ec", f"{script.strip()} --port 0 --json"]
        with subprocess.Popen(words, env=variables, stdout=subprocess.PIPE) as server:
            try:
                url = json.loads(server.stdout.readline())["url"]
                httpx.post(f"{url}/v1/recall", json={"instruction": ASKS_HEAT}, timeout=60, trust_env=False)
                until(lambda: "glow.recall" in names)
            finally:
                server.terminate()
        collector.shutdown()
