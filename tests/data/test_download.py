"""Downloads, against a server on the loopback interface and a wheel on disk."""

import hashlib
import io
import random
import threading
import zipfile
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from gambench.core.cards import DatasetCard, Source
from gambench.data import download, transfer
from gambench.errors import InputError

CONTENT = b"a,b\r\n1,2\r\n" * 200


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if self.path == "/large":
            with suppress(ConnectionError):
                self.send_a_part()
            return
        first_try = self.server.asked.count(self.path) == 1
        status, body = {
            "/good": (200, CONTENT),
            "/changed": (200, CONTENT.replace(b"1", b"7")),
            "/truncated": (200, CONTENT),
            "/flaky": (503, b"") if first_try else (200, CONTENT),
            "/page": (200, b"\n<!DOCTYPE html><p>Sign in</p>"),
            "/archive": (200, zipped({"inner/t.csv": CONTENT})),
        }.get(self.path, (404, b""))
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:100] if self.path == "/truncated" else body)

    def send_a_part(self):
        """The connection breaks after `limit` bytes."""
        server, asked = self.server, self.headers["Range"]
        start = int(asked[6:-1]) if asked and server.ranges else 0
        self.send_response(206 if start else 200)
        self.send_header("ETag", f'"{hashlib.sha256(server.large).hexdigest()}"')
        self.send_header("Content-Length", str(len(server.large) - start))
        self.end_headers()
        self.wfile.write(server.large[start : start + server.limit])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("GAMBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(transfer.transfer.retry, "sleep", lambda seconds: None)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.asked = []
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


@pytest.fixture
def fetch(server, tmp_path):
    def call(*paths, member=None, wheel=None):
        base = f"http://127.0.0.1:{server.server_port}"
        urls = [{"url": base + path, "member": member} for path in paths]
        sha256 = hashlib.sha256(CONTENT).hexdigest()
        source = Source(file="t.csv", sha256=sha256, wheel=wheel, urls=urls)
        return download.fetch("toy", source, [tmp_path / "data"])

    return call


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("place", ["data/toy/t.csv", "data/t.csv"])
def test_the_data_folder_comes_before_any_download(fetch, server, tmp_path, place):
    own = put(tmp_path / place, CONTENT)
    assert fetch("/good") == own
    assert server.asked == []


def test_a_download_is_cached_and_leaves_the_data_folder_alone(fetch, server, tmp_path):
    assert fetch("/good").read_bytes() == fetch("/good").read_bytes() == CONTENT
    assert server.asked == ["/good"]
    assert not (tmp_path / "data").exists()


def test_a_changed_file_in_the_data_folder_is_neither_used_nor_touched(fetch, tmp_path, capsys):
    own = put(tmp_path / "data/toy/t.csv", b"edited")
    assert fetch("/good").read_bytes() == CONTENT
    assert own.read_bytes() == b"edited"
    assert f"Not using {own}" in capsys.readouterr().err


@pytest.mark.parametrize("path", ["/changed", "/truncated", "/absent"])
def test_a_bad_download_keeps_nothing_and_says_where_to_put_the_file(fetch, tmp_path, path):
    with pytest.raises(InputError, match=r"Could not get t\.csv") as raised:
        fetch(path)
    assert str(tmp_path / "data" / "toy") in str(raised.value)
    assert list(tmp_path.glob("*/toy/**/*")) == []


def test_sources_go_in_order_and_only_passing_faults_are_retried(fetch, server):
    assert fetch("/absent", "/changed", "/flaky", "/good").read_bytes() == CONTENT
    assert server.asked == ["/absent", "/changed", "/flaky", "/flaky"]


def test_a_file_is_taken_from_a_zip_archive(fetch):
    assert fetch("/archive", member="inner/t.csv").read_bytes() == CONTENT


def unverified(server, path, folder):
    source = Source(file="t.bin", urls=[{"url": f"http://127.0.0.1:{server.server_port}{path}"}])
    return download.fetch("toy", source, [folder / "data"])


@pytest.mark.parametrize("then", ["resumes", "changes", "ignores ranges"])
def test_a_broken_download_goes_on_in_the_next_run_if_it_safely_can(server, tmp_path, then):
    server.large, server.limit, server.ranges = random.Random(0).randbytes(5 * 2**16), 2**16, True
    with pytest.raises(InputError, match="Could not get"):
        unverified(server, "/large", tmp_path)
    if then != "resumes":
        server.limit, server.ranges = len(server.large), then == "changes"
    if then == "changes":
        server.large = server.large[::-1]
    path = unverified(server, "/large", tmp_path)
    assert path.read_bytes() == server.large
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(("path", "cause"), [("/page", "a web page"), ("/truncated", "broken")])
def test_without_a_checksum_a_page_or_a_part_is_not_taken(server, tmp_path, path, cause):
    with pytest.raises(InputError, match=cause):
        unverified(server, path, tmp_path)
    assert [path for path in (tmp_path / "cache/toy").rglob("*") if path.is_file()] == []


def test_without_a_checksum_another_url_is_another_file(server, tmp_path):
    paths = "/good", "/changed", "/good"
    first, second, again = (unverified(server, path, tmp_path).read_bytes() for path in paths)
    assert first == again == CONTENT != second
    assert server.asked == ["/good", "/changed"]

    def fingerprints(**keys):
        sources = ({"file": "t.csv", "urls": [{"url": f"http://127.0.0.1{p}"}]} for p in paths)
        card = {"name": "toy", "label": "Toy", "task": "binary", "target": "a"}
        return {DatasetCard(**card, source=source | keys).fingerprint() for source in sources}

    assert len(fingerprints()) == 2 and len(fingerprints(sha256="0" * 64)) == 1


def test_without_a_checksum_another_cards_file_of_that_name_is_not_taken(tmp_path):
    source, folders = Source(file="t.csv"), [tmp_path / name for name in ("data", "a", "b")]
    first, _ = (put(folder / "t.csv", CONTENT) for folder in folders[1:])
    assert download.fetch("toy", source, folders) == first
    put(folders[2] / "t.csv", b"other")
    with pytest.raises(InputError, match="either could be"):
        download.fetch("toy", source, folders)
    own = put(folders[0] / "toy" / "t.csv", b"its own")
    assert download.fetch("toy", source, folders) == own


def test_a_wheel_comes_before_urls_and_is_not_kept(fetch, server, tmp_path, monkeypatch):
    members = {
        "toy/t.csv": CONTENT,
        "toy-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: toy\nVersion: 1.0\n",
        "toy-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nTag: py3-none-any\n",
    }
    put(tmp_path / "index/toy-1.0-py3-none-any.whl", zipped(members))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "index"))
    path = fetch("/good", wheel={"requirement": "toy==1.0", "member": "toy/t.csv"})
    assert path.read_bytes() == CONTENT
    assert server.asked == []
    assert list(path.parent.iterdir()) == [path]
