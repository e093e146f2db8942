"""The figures and experiments of Kumar, Zhang, Singla and Chen, AISTATS 2021, rerun."""

import os
from collections.abc import Callable
from pathlib import Path

from matplotlib.figure import Figure

from teachset._util import atomic
from teachset._util.progress import Progress
from teachset.paper import appendix, exact_figures, gaussian_figures
from teachset.paper.data import load_datasets
from teachset.store.folder import writing


def reproduce(
    folder: str | os.PathLike[str],
    data_dir: str | os.PathLike[str] | None = None,
    progress: Callable[[Progress], object] | None = None,
) -> list[str]:
    """Write ``figure1.png`` to ``figure5.png`` and ``appendix_e.csv``, all or none.

    Parameters
    ----------
    folder : path
        Created if need be. Its other files are left alone.
    data_dir : path, optional
        A folder that holds ``banana.csv``: two features, then the label. Without it Banana is
        fetched from OpenML, and left out if that fails.
    progress : callable, optional
        Called with one `Progress` at each step.

    Returns
    -------
    list of str
        Notes for the user: the main results, and whatever was left out.
    """
    notes: list[str] = []

    def tell(stage: str, done: int, total: int) -> None:
        if progress is not None:
            progress(Progress(stage, done, total))

    # The work is done inside the draft, so that a folder which cannot be written fails at once.
    def fill(draft: Path) -> list[str]:
        datasets, missing = load_datasets(None if data_dir is None else Path(data_dir))
        experiments = [appendix.experiment(dataset, tell) for dataset in datasets]
        notes.extend([*missing, *map(appendix.summary, experiments)])
        appendix.write_csv(draft / "appendix_e.csv", experiments)
        figures: list[Callable[[], Figure]] = [
            exact_figures.thresholds,
            exact_figures.exact_examples,
            lambda: gaussian_figures.pipeline(experiments[0]),
            exact_figures.limits,
            lambda: gaussian_figures.appendix_e(experiments),
        ]
        for number, draw in enumerate(figures, start=1):
            draw().savefig(draft / f"figure{number}.png", dpi=110)
            tell("drawing", number, len(figures))
        return []

    with writing(folder):
        atomic.write_folder(Path(folder).resolve(), fill)
    return notes
