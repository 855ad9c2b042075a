"""Where finished fits are kept: `fits/<dataset>/<withdrawals>/<device>/<key>.npz`."""

from collections.abc import Collection, Mapping
from pathlib import Path

from ..fits.fit import Fit
from ..fits.outcome import Outcome, read_outcome
from ..results.folder import as_file_name
from ..results.ownership import FIT_FILE, remove_fits
from .loaded_code import LocalCode


class Cache:
    def __init__(self, folder: Path, withdrawals: Mapping[str, str], project: Path = Path()) -> None:
        """`withdrawals` has, for each dataset, a fingerprint of who has withdrawn from it.

        `project` is the folder of the benchmarks file, from which an entry finds the local code that it used.
        """
        self._local_code = LocalCode(project)
        self._folder, self._withdrawals = folder / "fits", withdrawals
        self._folders: dict[tuple[tuple[str, ...], str], Path] = {}

    def entry(self, fit: Fit, device: str) -> Path:
        datasets = fit.model.sample.datasets
        if (datasets, device) not in self._folders:
            self._folders[datasets, device] = self._current(datasets) / as_file_name(device)
        return self._folders[datasets, device] / f"{fit.key}.npz"

    def read(self, entry: Path) -> Outcome | None:
        """None where the entry is absent or damaged, or its local code has been edited."""
        found = read_outcome(entry)
        return found if found and self._local_code.is_unchanged(found.local_code) else None

    def devices(self) -> set[str]:
        return {"cpu", *(folder.name for folder in self._folder.glob("*/*/*") if folder.is_dir())}

    def purge_withdrawn(self, datasets: tuple[str, ...]) -> None:
        """Delete the fits that were made before the latest withdrawal."""
        current = self._current(datasets)
        for folder in current.parent.glob("*"):
            if folder != current:
                remove_fits(folder)

    def remove_all_but(self, used: Collection[Path]) -> tuple[int, int]:
        """The number of fits and of bytes removed. A used entry keeps its checkpoint."""
        fits = size = 0
        for file in list(self._folder.glob("*/*/*/*")):
            if file.is_file() and FIT_FILE.fullmatch(file.name) and file.with_suffix(".npz") not in used:
                fits, size = fits + (file.suffix == ".npz"), size + file.stat().st_size
                file.unlink()
        return fits, size

    def _current(self, datasets: tuple[str, ...]) -> Path:
        return self._folder / as_file_name("+".join(datasets)) / "+".join(self._withdrawals[name] for name in datasets)
