"""The commands on real Flower processes, and their guards. Every socket is on loopback."""

import http.server
import os
import ssl
import subprocess
import sys
import threading
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from types import SimpleNamespace

import httpx
import numpy as np
import pandas as pd
import psutil
import pytest
from cohorts import cohort
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
)
from numpy.testing import assert_allclose

from gambench import AdditiveModel, FederatedNAMClassifier
from gambench.cli import main
from gambench.data import Dataset
from gambench.errors import InputError
from gambench.federated.flower import client_app, server_app
from gambench.federated.flower.address import Address
from gambench.federated.flower.gateway import Gateway, serving
from gambench.federated.flower.join import Connection
from gambench.federated.flower.wire import pack, unpack
from gambench.federated.flower.workspace import LOOPBACK, free_port, workspace


def write_key(path):
    key = ec.generate_private_key(ec.SECP384R1())
    path.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption()))
    public = key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH)
    path.with_suffix(".pub").write_bytes(public)


def write_certificate(folder, stem="tls"):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string(f"CN={stem}")
    day, host = timedelta(days=1), x509.IPAddress(ip_address(LOOPBACK))
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(x509.SubjectAlternativeName([host]), critical=False)
    paths = folder / f"{stem}.pem", folder / f"{stem}.key"
    paths[0].write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(Encoding.PEM))
    paths[1].write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    return paths


@pytest.fixture
def start(tmp_path):
    """Starts a gambench command. Afterwards, no process and no copy of a table may be left."""
    (scratch := tmp_path / "tmp").mkdir()
    environment = os.environ | {"TMPDIR": str(scratch), "OMP_NUM_THREADS": "1"}
    with ExitStack() as stack:

        def start(line):
            command = [sys.executable, "-m", "gambench", *line.split()]
            process = subprocess.Popen(
                command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE, text=True
            )
            stack.enter_context(process)
            stack.callback(process.terminate)
            return process

        yield start
    assert not list(scratch.glob("gambench-*"))
    folders = [process.info["cwd"] or "" for process in psutil.process_iter(["cwd"])]
    assert not [folder for folder in folders if folder.startswith(str(scratch))]


def ending(process):
    said = process.stderr.read()
    assert "Traceback" not in said, said
    return process.wait(), said


def test_three_hospitals_over_tls_get_the_in_process_model(tmp_path, start):
    X, _, y = cohort(300)
    table = X.assign(age=X["age"].round(1), dose=X["dose"].round(3), ill=np.where(y, "yes", "no"))
    sites = np.where(y & (X["age"] > 60), "east", np.where(X["ward"] == "a", "north", "south"))
    table[sites == "east"].to_csv(tmp_path / "east.csv", index=False)
    table[sites == "north"].iloc[:, ::-1].to_csv(tmp_path / "north.csv", index=False)
    table[sites == "south"].to_csv(tmp_path / "south.csv", index=False, sep=";", decimal=",")
    write_certificate(tmp_path)
    address, hospitals = f"{LOOPBACK}:{free_port()}", []
    for name, flags in {"south": "--decimal ,", "north": "-o copy.json", "east": ""}.items():
        write_key(tmp_path / name)
        reach = f"--coordinator {address} --ca tls.pem --key {name} --timeout 240"
        hospitals.append(start(f"join {name}.csv --target ill --site {name} {reach} {flags}"))
    coordinator = start(
        f"coordinate --sites north south east --listen {address} --timeout 240 --method scaffold "
        "--rounds 1 --range dose -3 3 --certificate tls.pem --private-key tls.key "
        "--site-keys north.pub south.pub east.pub -o model.json --site-models sites"
    )
    for process in (coordinator, *hospitals):
        status, said = ending(process)
        assert status == 0, said

    expected = FederatedNAMClassifier(
        method="scaffold", n_rounds=1, ranges={"dose": (-3, 3)}, random_state=0, n_jobs=1
    ).fit(table.drop(columns="ill"), table["ill"], sites=sites)
    assert expected.best_round_ == 1
    models = {f"sites/{name}": model for name, model in expected.site_models_.items()}
    for stem, model in (models | {"model": expected, "copy": expected}).items():
        saved = AdditiveModel.load(tmp_path / f"{stem}.json")
        assert saved.classes.tolist() == ["no", "yes"]
        assert_allclose(saved.decision_function(X), model.decision_function(X), atol=1e-6)


def test_a_hospital_that_drops_out_fails_the_run_for_all(tmp_path, start):
    X, _, y = cohort(50)
    X.assign(ill=y).to_csv(tmp_path / "rows.csv", index=False)
    address = f"{LOOPBACK}:{free_port()}"
    stays, leaves = (
        start(f"join rows.csv --target ill --site {name} --coordinator {address} --timeout 120")
        for name in ("stays", "leaves")
    )
    coordinator = start(
        f"coordinate --sites stays leaves --listen {address} --timeout 120 -o model.json"
    )
    assert any("Answered" in line for line in leaves.stderr)
    leaves.terminate()
    for process in (coordinator, stays):
        status, said = ending(process)
        assert status == 1 and "Site 'leaves' dropped out" in said, said
    assert not (tmp_path / "model.json").exists()


class ScriptedGrid:
    """Nodes that give a fixed reply, or stay online and silent if it is None."""

    def __init__(self, replies):
        self.replies = dict(enumerate(replies))

    def get_node_ids(self):
        return self.replies

    def push_messages(self, nodes):
        return nodes

    def pull_messages(self, nodes):
        return [
            SimpleNamespace(
                metadata=SimpleNamespace(reply_to_message_id=node),
                has_content=lambda: True,
                content=pack(self.replies[node]),
            )
            for node in nodes
            if self.replies[node]
        ]


@pytest.mark.parametrize(
    ("replies", "message"),
    [
        ([{"site": "a"}], "Only 1 of 2 sites joined"),
        ([{"site": "a"}, None], "Site 'b' dropped out, or did not answer"),
        ([{"site": "a"}, {"site": "a"}], "were expected"),
        ([{"site": "a"}, {"site": "b"}, {"site": "c"}], "were expected"),
        ([{"site": "a"}, {"site": "b", "failed": True}], "Site 'b' failed"),
    ],
)
def test_an_exchange_gives_every_sites_reply_or_none(replies, message, monkeypatch):
    monkeypatch.setattr(server_app, "Envelope", lambda content, node, kind: node)
    hospitals = server_app.Hospitals(ScriptedGrid(replies), ["a", "b"], timeout=0.1)
    with pytest.raises(InputError, match=message):
        hospitals("describe", {"a": {}, "b": {}})


def test_the_farewell_waits_for_sites_to_leave_and_reads_no_reply(monkeypatch):
    monkeypatch.setattr(server_app, "Envelope", lambda content, node, kind: node)
    grid = ScriptedGrid([None, None])
    grid.pull_messages = lambda _: pytest.fail("A half-sent reply would block for minutes.")
    monkeypatch.setattr(server_app.time, "sleep", lambda _: grid.replies.popitem())
    server_app.Hospitals(grid, ["a", "b"], timeout=1).dismiss({"failure": "no"})
    assert not grid.replies


def test_an_error_that_quotes_a_row_stays_at_the_hospital(monkeypatch):
    monkeypatch.setattr(client_app, "Envelope", lambda content, reply_to: content)
    X = pd.DataFrame({"dose": [*(f"{row}.5" for row in range(40)), "secret"]})
    request = pack({"verb": "describe", "categorical": [], "declared": [], "keep": []})
    with workspace() as space:
        monkeypatch.setenv("GAMBENCH_WORKSPACE", str(space.folder))
        Dataset(X, pd.Series(np.arange(41) % 2, name="y"), "binary", {}).save(space.table)
        space.assign(name="a", min_count=5)
        reply = client_app.answer(SimpleNamespace(content=request), None)
        assert unpack(reply) == {"site": "a", "failed": True}
        with pytest.raises(InputError, match="secret"):
            space.follow()


def test_flowers_calls_home_are_off_in_children_whatever_the_user_has_set():
    code = (
        "from gambench.federated.flower.workspace import workspace\n"
        "with workspace() as s: s.start('env').wait(); print((s.folder / 'env.log').read_text())"
    )
    environment = os.environ | {"FLWR_TELEMETRY_ENABLED": "1", "FLWR_DISABLE_UPDATE_CHECK": "0"}
    lines = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert set(lines.splitlines()) >= {
        "FLWR_TELEMETRY_ENABLED=0",
        "FLWR_DISABLE_UPDATE_CHECK=1",
        "FLWR_DISABLE_RUNTIME_DEPENDENCY_INSTALLATION=1",
    }


def test_off_loopback_there_is_always_tls_and_a_list_of_hospitals(tmp_path):
    """Only these plain records are made; no socket is opened."""
    remote = SimpleNamespace(is_loopback=False)
    for files in ((), write_certificate(tmp_path)):
        with pytest.raises(InputError, match="needs TLS and the hospitals' keys"):
            Gateway(remote, *files)
    assert "--insecure" not in Connection(remote).flags()
    assert "--insecure" in Connection(Address.parse("[::1]:9092")).flags()
    assert not Address("localhost.invalid", 1).is_loopback


@pytest.fixture
def gateway(tmp_path):
    """A gateway with TLS and keys, before a stand-in SuperLink that notes what reaches it."""
    reached = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            reached.append(self.path)
            self.send_response(200)
            self.end_headers()

    write_key(tmp_path / "a")
    address = Address(LOOPBACK, free_port())
    gateway = Gateway(address, *write_certificate(tmp_path), (tmp_path / "a.pub",))
    with http.server.HTTPServer((LOOPBACK, 0), Handler) as link, gateway.bind() as listener:
        threading.Thread(target=link.serve_forever, daemon=True).start()
        listener.listen()
        with serving(gateway, listener, Address(*link.server_address)):
            yield address, reached
        link.shutdown()


def test_the_gateway_passes_on_only_the_calls_of_registered_hospitals(gateway, tmp_path):
    address, reached = gateway
    verify = ssl.create_default_context(cafile=tmp_path / "tls.pem")
    calls = ["fleet/pull-messages", "fleet/register-node", "control/start-run", "runtime/get-nodes"]
    with httpx.Client(verify=verify, trust_env=False) as client:
        statuses = [client.post(f"https://{address}/v1/{call}").status_code for call in calls]
    assert statuses == [200, 403, 404, 404]
    assert reached == ["/v1/fleet/pull-messages"]


def test_a_hospital_is_told_why_it_cannot_join(gateway, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X, _, y = cohort(50)
    X.assign(ill=y, name=[f"p{row}" for row in y.argsort()]).to_csv("rows.csv", index=False)
    write_certificate(tmp_path, "other")
    for flags, message in {
        "--target ill": "--ca must hold",
        "--target ill --ca other.pem --key a": "--ca must hold",
        "--target ill --ca tls.pem": "Give --key",
        "--target ill --min-count 51": "has 50 row(s)",
        "--target name": "each would be named",
    }.items():
        assert main(f"join rows.csv --site a --coordinator {gateway[0]} {flags}".split()) == 1
        assert message in capsys.readouterr().err
    assert main(f"coordinate --sites a -o m.json --listen {gateway[0]}".split()) == 1
    assert "Cannot listen on" in capsys.readouterr().err


def test_a_hospital_takes_part_with_a_row_for_each_counted_case(tmp_path, monkeypatch):
    joined = []
    monkeypatch.setattr(
        "gambench.federated.flower.join.join", lambda _, name, rows, *rest: joined.append(rows)
    )
    (tmp_path / "a.csv").write_text("dose,ward,n,y\n1,p,2,0\n2,q,0,1\n3,q,1,\n4,r,3,1\n")
    flags = "--site a --target y --group ward --weight n --weight-meaning counts"
    assert main(["join", str(tmp_path / "a.csv"), *flags.split()]) == 0
    rows = joined[0].frame()
    assert rows.to_numpy().tolist() == [[1, 0, "p", 1.0]] * 2 + [[4, 1, "r", 1.0]] * 3
