"""One download over HTTP, which goes on from where an earlier try or run stopped."""

from pathlib import Path

import requests
from tenacity import retry, retry_if_exception, stop_after_attempt, wait_exponential
from tqdm import tqdm

from gambench.core.cards import digest

_TIMEOUT_SECONDS = 20


def _is_transient(error: BaseException) -> bool:
    """A refusal such as 404 would only be repeated."""
    response = getattr(error, "response", None)
    transient = response is None or response.status_code >= 500 or response.status_code == 429
    return isinstance(error, OSError) and transient


@retry(
    retry=retry_if_exception(_is_transient),
    stop=stop_after_attempt(3),
    wait=wait_exponential(0.5),
    reraise=True,
)
def transfer(url: str, folder: Path) -> Path:
    """The whole file, under a hidden name in `folder`. A part stays there if it can be resumed."""
    with _get(url) as whole:
        whole.raise_for_status()
        version = whole.headers.get("ETag") or whole.headers.get("Last-Modified")
        resumable = version is not None and "Content-Encoding" not in whole.headers
        # The name keeps the start of one version from being joined to the end of another.
        path = folder / f".{digest(url)}.{digest(version)}.partial"
        for stale in set(folder.glob(f".{digest(url)}.*.partial")) - {path}:
            stale.unlink()
        try:
            if resumable and path.is_file():
                with _get(url, Range=f"bytes={path.stat().st_size}-") as rest:
                    if rest.status_code == requests.codes.partial_content:
                        return _append(rest, path)
                    if rest.status_code != requests.codes.range_not_satisfiable:
                        rest.raise_for_status()
            path.unlink(missing_ok=True)
            return _append(whole, path)
        except BaseException:
            if not resumable:
                path.unlink(missing_ok=True)
            raise


def _get(url: str, **headers: str) -> requests.Response:
    # Ranges count the bytes as sent, so these must be the file's own.
    headers["Accept-Encoding"] = "identity"
    return requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS)


def _append(response: requests.Response, path: Path) -> Path:
    total = int(response.headers.get("Content-Length", 0)) or None
    with (
        path.open("ab") as file,
        tqdm(total=total, unit="B", unit_scale=True, mininterval=2) as progress,
    ):
        for chunk in response.iter_content(2**16):
            progress.update(file.write(chunk))
    return path
