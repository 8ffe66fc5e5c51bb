"""The cards whose real files cannot be had here, on small files of the same formats.

Each writer returns the features and the target that it wrote, as the oracle, and the bytes that
the card's checksum describes, if it has one.
"""

import bz2
import gzip
import hashlib
import lzma
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import KFold

from gambench.core.cards import Size, load_cards
from gambench.data import Dataset, streamed
from gambench.data.download import fetch_all
from gambench.data.preparing import prepare
from gambench.data.splits import make_fold
from gambench.data.supplied import absent, pinned
from gambench.errors import InputError

CARDS = load_cards().datasets
N = 60


@pytest.fixture(autouse=True)
def small_blocks_and_own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GAMBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(streamed, "_BLOCK_BYTES", 20_000)


def drawn(n_features, labels=(0, 1)):
    rng = np.random.default_rng(n_features)
    return rng.normal(size=(N, n_features)).round(4), rng.permutation(np.resize(labels, N))


def text(rows, header=None, sep=",", form="{}"):
    lines = [sep.join(form.format(value) for value in row) for row in rows]
    return "".join(f"{line}\n" for line in ([sep.join(header)] if header else []) + lines).encode()


def libsvm(X, y, rows, qid=False, end="\n"):
    lines = []
    for row in rows:
        pairs = [f"{index}:{value}" for index, value in enumerate(X[row], 1) if value]
        lines.append(" ".join([str(y[row]), *[f"qid:{row // 4}"] * qid, *pairs]) + end)
    return "".join(lines).encode()


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def credit(folder):
    X, y = drawn(30)
    names = [f'"{name}"' for name in ("Time", *(f"V{i}" for i in range(1, 29)), "Amount", "Class")]
    content = text([[*row, f'"{label}"'] for row, label in zip(X, y, strict=True)], names)
    zipped(folder / "archive.zip", {"creditcard.csv": content})
    return X, y, content


def mimic2(folder):
    X, y = drawn(17)
    X[:, [1, 4, 6, 13, 14, 15, 16]] = X[:, [1, 4, 6, 13, 14, 15, 16]].round()
    (folder / "mimic2.data").write_bytes(text(np.c_[X, y], sep=" ", form="{:g}"))
    return X, y, None


def mimic3(folder):
    X, y = drawn(57)
    names = ["subject_id", "mort_hosp", *CARDS["mimic3"].options["usecols"], "train"]
    content = text(np.c_[np.arange(N), y, X, y, y], names)
    (folder / "adult_icu.gz").write_bytes(gzip.compress(content))
    return X, y, None


def fico(folder):
    X, y = drawn(22, range(50, 90))
    X[0, 3] = -9
    names = ["RiskPerformance", "ExternalRiskEstimate", *(f"Measure{i}" for i in range(22))]
    rows = [["Good", score, *row] for row, score in zip(X, y, strict=True)]
    (folder / "heloc_dataset_v1.csv").write_bytes(text([["Bad", *[-9] * 23], *rows], names))
    return X, y, None


def year(folder):
    X, y = drawn(90, range(1990, 2010))
    content = text([[label, *row] for row, label in zip(X, y, strict=True)])
    zipped(folder / "yearpredictionmsd.zip", {"YearPredictionMSD.txt": content})
    return X, y, content


def higgs(folder):
    X, y = drawn(28)
    content = gzip.compress(text(np.c_[y, X], form="{:.18e}"))
    (folder / "HIGGS.csv.gz").write_bytes(content)
    return X, y, content


def epsilon(folder):
    X, y = drawn(2000, (-1, 1))
    X[:, 10:1990] = 0
    (folder / "epsilon_normalized.bz2").write_bytes(bz2.compress(libsvm(X, y, range(40))))
    (folder / "epsilon_normalized.t").write_bytes(libsvm(X, y, range(40, N)))
    return X, y, None


def microsoft(folder):
    X, y = drawn(136, range(5))
    parts = {"Fold1/test.txt": range(40, N), "Fold1/train.txt": range(40)}
    parts |= {"Fold1/vali.txt": range(8), "Fold2/train.txt": range(8)}
    members = {name: libsvm(X, y, rows, True, " \r\n") for name, rows in parts.items()}
    zipped(folder / "MSLR-WEB10K.zip", members)
    return X, y, (folder / "MSLR-WEB10K.zip").read_bytes()


def yahoo(folder):
    X, y = drawn(699, range(5))
    X[X < 1] = 0
    (folder / "set1.train.txt").write_bytes(libsvm(X, y, range(28), True))
    (folder / "set1.valid.txt.xz").write_bytes(lzma.compress(libsvm(X, y, range(28, 40), True)))
    (folder / "set1.test.txt.gz").write_bytes(gzip.compress(libsvm(X, y, range(40, N), True)))
    return X, y, None


def click(folder):
    X, y = drawn(11, (-1, 1))
    X = (np.abs(X) * 3).astype(int).astype(object)
    X[:, 1] += 2**63
    names = ["", "target", "impression", "url_hash", "ad_id", "advertiser_id", "depth", "position"]
    names += ["query_id", "keyword_id", "title_id", "description_id", "user_id"]
    (folder / "click.csv").write_bytes(text([[7 * i, y[i], *X[i]] for i in range(N)], names))
    return X, y, None


def supply(write, root):
    """The card with the small file's checksum and rows, and no URL; and the oracle."""
    card = CARDS[write.__name__]
    (root / card.name).mkdir()
    X, y, content = write(root / card.name)
    own = {"urls": (), "sha256": content and hashlib.sha256(content).hexdigest()}
    assert all(bool(source.sha256) == bool(content) for source in card.sources)
    changes = {
        "sources": tuple(source.model_copy(update=own) for source in card.sources),
        "size": card.size and Size(rows=N, features=card.size.features),
        "split": card.split.model_copy(update={"test_rows": card.split.test_rows and 20}),
    }
    return card.model_copy(update=changes), X, y


def load(card, root):
    return prepare(card, *fetch_all(card, [root]))


@pytest.mark.parametrize(
    "write", [credit, mimic2, mimic3, fico, year, higgs, epsilon, microsoft, yahoo, click]
)
def test_each_card_gives_the_values_that_were_written_and_the_papers_fold(write, tmp_path):
    card, X, y = supply(write, tmp_path)
    load(card, tmp_path).save(tmp_path / "results/t.arrow")
    dataset = Dataset.load(tmp_path / "results/t.arrow")
    assert_allclose(dataset.X.to_numpy(dtype=float), X.astype(float), rtol=1e-7)
    assert_array_equal(dataset.y, y)
    assert set(dataset.X.select_dtypes("category")) == set(card.categorical)

    fold = make_fold(dataset, 0)
    assert sorted([*fold.train, *fold.validation, *fold.test]) == list(range(N))
    if write in (credit, mimic2, mimic3):
        assert_array_equal(fold.test, next(KFold(5, shuffle=True, random_state=1377).split(y))[1])
    elif write is not fico:
        assert_array_equal(fold.test, range(40, N))
        assert len(fold.validation) == (12 if write is yahoo else 8)
    if write is yahoo:
        assert_array_equal(fold.validation, range(28, 40))
    if write is microsoft:
        assert not set(fold.train // 4) & set(fold.validation // 4)
    if write is click:
        assert dataset.X["url_hash"].tolist() == X[:, 1].tolist()


@pytest.mark.parametrize(
    ("write", "file", "spoil", "message"),
    [
        (
            mimic2,
            "mimic2.data",
            lambda data: data[: data.index(b"\n", 3000)],
            "should have 60 rows",
        ),
        (mimic2, "mimic2.data", lambda data: b"Age GCS\n" + data, "Cannot read .*mimic2.data"),
        (mimic3, "adult_icu.gz", lambda data: data[:-500], "cut short"),
        (mimic3, "adult_icu.gz", lambda data: gzip.compress(b"a,b\n1,2\n"), "Cannot read"),
        (credit, "archive.zip", lambda data: data[:-500], "archive.zip: it cannot be read"),
        (higgs, "HIGGS.csv.gz", lambda data: data[:-500], "other bytes"),
        (epsilon, "epsilon_normalized.bz2", lambda data: data[:-500], "cut short"),
        (epsilon, "epsilon_normalized.t", lambda data: data + b"1 2001:3\n", "2001 features"),
        (yahoo, "set1.train.txt", lambda data: data[: data.index(b"\n") + 1], "should have 60"),
        (yahoo, "set1.train.txt", lambda data: data.replace(b"qid:2 ", b""), "no qid"),
        (yahoo, "set1.train.txt", lambda data: b"", "has no rows"),
        (click, "click.csv", lambda data: b"<html>\n<p>Gone</p>\n", "has no rows|not in"),
    ],
)
def test_a_cut_or_wrong_file_is_refused_with_its_cause(write, file, spoil, message, tmp_path):
    card, _, _ = supply(write, tmp_path)
    path = tmp_path / card.name / file
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(InputError, match=message):
        load(card, tmp_path)


def test_absence_names_the_missing_files_their_folder_and_the_way_to_them(tmp_path):
    card, _, _ = supply(yahoo, tmp_path)
    assert absent(card, [tmp_path]) is None
    assert absent(CARDS["higgs"], [tmp_path]) is None
    (tmp_path / "yahoo/set1.valid.txt.xz").unlink()
    reason = absent(card, [tmp_path])
    assert f"put set1.valid.txt in {tmp_path / 'yahoo'}." in reason
    assert reason.endswith(card.access)


def test_an_unverified_file_is_tracked_by_its_own_hash(tmp_path):
    card, _, _ = supply(yahoo, tmp_path)
    path = tmp_path / "yahoo/set1.train.txt"
    before, first = pinned(card, [tmp_path]).fingerprint(), load(card, tmp_path)
    assert first.files[path.name] == hashlib.sha256(path.read_bytes()).hexdigest()
    path = path.rename(tmp_path / path.name)
    assert pinned(card, [tmp_path]).fingerprint() == before

    path.write_bytes(b"7" + path.read_bytes()[1:])
    assert pinned(card, [tmp_path]).fingerprint() != before
    second = load(pinned(card, [tmp_path]), tmp_path)
    assert second.y[0] == 7
    assert second.sha256() != first.sha256()
    pd.testing.assert_frame_equal(second.X, first.X)


def test_released_cards_keep_the_fingerprints_that_their_records_have():
    assert CARDS["wine"].fingerprint() == "a12ddb629ed9c087"
    assert CARDS["heart"].fingerprint() == "9a7061efbd7979aa"
    assert CARDS["synthetic_binary"].fingerprint() == "a88d94449964ee8d"


def test_looking_for_files_imports_no_numerical_library():
    code = "import sys, gambench.data.supplied; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
