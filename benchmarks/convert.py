"""Converting files like Higgs's and Epsilon's, at two sizes each: seconds and peak memory.

The files have the real ones' columns, compression and way of writing numbers, with random values.
"""

import bz2
import gzip
import io
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from measuring import in_new_process, peak_mb, save, seconds

from gambench.core.cards import Split, load_cards
from gambench.data import Dataset
from gambench.data.preparing import prepare
from gambench.data.splits import make_fold

ROWS = {"higgs": (200_000, 1_000_000), "epsilon": (2_000, 8_000)}


def block(name: str) -> tuple[bytes, int]:
    """Compressed rows, and their number. Both formats allow one such block after another."""
    rng, text = np.random.default_rng(0), io.BytesIO()
    if name == "higgs":
        table = rng.normal(size=(5_000, 29)).astype(np.float32)
        table[:, 0] = table[:, 0] > 0
        np.savetxt(text, table, delimiter=",")
        return gzip.compress(text.getvalue(), 6), len(table)
    table = rng.normal(0, 0.02, (100, 2_001))
    table[:, 0] = np.sign(table[:, 0])
    np.savetxt(text, table, " ".join(["%d", *(f"{index}:%.6g" for index in range(1, 2_001))]))
    return bz2.compress(text.getvalue()), len(table)


def convert(name: str, n_rows: int, folder: Path) -> dict[str, float]:
    os.environ["GAMBENCH_CACHE"] = str(folder / "cache")
    card = load_cards().datasets[name]
    source = card.sources[0].model_copy(update={"sha256": None, "part": None})
    split = Split(method="given", test_rows=n_rows // 10)
    card = card.model_copy(update={"sources": (source,), "split": split, "size": None})

    def job() -> None:
        prepare(card, folder / source.file).save(folder / "prepared.arrow")

    def open_table() -> None:
        dataset = Dataset.load(folder / "prepared.arrow")
        assert len(dataset.X) == n_rows and dataset.sha256() and len(make_fold(dataset, 0).test)

    found = {"convert_seconds": seconds(job), "peak_mb": peak_mb()}
    return found | {"again_seconds": seconds(job), "open_seconds": seconds(open_table)}


def main() -> None:
    rows = []
    for name, sizes in ROWS.items():
        packed, block_rows = block(name)
        for n_rows in sizes:
            with TemporaryDirectory() as folder:
                path = Path(folder, load_cards().datasets[name].sources[0].file)
                with path.open("wb") as file:
                    file.writelines([packed] * (n_rows // block_rows))
                found = in_new_process(convert, name, n_rows, Path(folder))
                sizes_mb = {
                    "file_mb": path.stat().st_size / 2**20,
                    "table_mb": Path(folder, "prepared.npy").stat().st_size / 2**20,
                }
            rows.append({"like": name, "rows": n_rows} | sizes_mb | found)
    print(save("convert", rows, ["like", "rows"]).round(2).to_string(index=False))


if __name__ == "__main__":
    main()
