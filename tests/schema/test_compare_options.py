import gzip

import numpy as np
import pandas as pd

from gambench import AdditiveModel
from gambench.cli import main
from gambench.core.schema import OTHER


def test_compare_gives_its_models_the_flags_and_names_nobody(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "mail": [f"secret{row // 6}@example.org" for row in range(120)] + ["not given"] * 80,
            "id": rng.integers(1, 10**5, 200).cumsum(),
            "dose": rng.permutation(200),
            "fee": [f"{fee:.2f} €".replace(".", ",") for fee in rng.random(200)],
            "y": rng.integers(2, size=200),
        }
    )
    table.to_csv(tmp_path / "rows.csv", sep=";", index=False)
    flags = (
        "--target y --decimal , --keep-columns dose --min-count 7 --models linear --folds 1 -c 1"
    )
    out = tmp_path / "out"
    assert main(["compare", str(tmp_path / "rows.csv"), "-o", str(out), *flags.split()]) == 0
    (file,) = out.rglob("model.json.gz")
    model = AdditiveModel.load(file)
    assert [column.name for column in model.schema.columns] == ["mail", "dose", "fee"]
    assert model.schema.columns[0].categories == ("not given", OTHER)
    assert model.schema.encode(table)[0, 2] == float(table.fee[0][:4].replace(",", "."))
    written = [path for path in out.rglob("*") if path.is_file() and path.name != "table.arrow"]
    assert out / "report.html" in written
    for path in written:
        data = path.read_bytes()
        assert b"secret" not in (gzip.decompress(data) if path.suffix == ".gz" else data), path
