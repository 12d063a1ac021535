"""The whole job in one call. Every import of the package loads this module, so it imports the rest on first use."""

from __future__ import annotations

import os
import shutil
import sys
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from numbers import Integral
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import TYPE_CHECKING, Any

from clustering.errors import ClusteringError
from clustering.progress import Progress, silent

if TYPE_CHECKING:
    from clustering.analysis.selection import Selection
    from clustering.engines.base import Engine
    from clustering.kmeans.options import KMeansOptions
    from clustering.outcome import Outcome
    from clustering.recipes.schema import Recipe
    from clustering.sources.importing import Imported
    from clustering.sources.options import ImportOptions
    from clustering.sources.summary import ColumnSummary

ENGINES = ("local", "spark")
BLOCK_MEMORY_BYTES = 2**29


def sweep(
    source: Any,
    k: int | str | Iterable[int] = range(3, 8),
    recipe: Recipe | Mapping[str, Any] | str | os.PathLike[str] | None = None,
    engine: str | Engine = "local",
    seed: int = 0,
    *,
    features: Iterable[str] | None = None,
    scale: str | None = None,
    options: KMeansOptions | Mapping[str, Any] | None = None,
    import_options: ImportOptions | Mapping[str, Any] | None = None,
    folder: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    selection: Selection | None = None,
    data_hash: str | None = None,
) -> Outcome:
    """Cluster `source` for each k, describe every solution and recommend one.

    `source` is a path, a list of paths, an array, or a pandas, Polars, Arrow or Spark frame. `recipe` is a recipe, its
    dictionary or its file; without one, the rules that the web page would propose are used, on `features` if given.
    `folder` keeps the result, so that a later call can add larger k. `progress` replaces the progress bar.
    `selection` keeps to some clusters of an earlier result. With `data_hash`, files that hold other data are refused.
    """
    from clustering.analysis.ks import check_ks, parse_ks

    ks = parse_ks(k) if isinstance(k, str) else check_ks(k if isinstance(k, Iterable) else [k])
    if recipe is not None and features is not None:
        raise ClusteringError("Give a recipe or a list of features, not both: the recipe names its features.")
    if not isinstance(seed, Integral):
        raise ClusteringError(f"The seed must be a whole number, not {seed!r}.")
    if features is not None:
        features = [features] if isinstance(features, str) else list(map(str, features))
    rules = _read_recipe(recipe)
    if rules and scale:
        rules = rules.with_scale(scale)

    from clustering.analysis.job import run_sweep
    from clustering.kmeans.options import KMeansOptions
    from clustering.outcome import Outcome
    from clustering.sources.options import ImportOptions
    from clustering.validating import validated

    options, import_options = validated(KMeansOptions, options), validated(ImportOptions, import_options)
    result_folder = Path(folder or mkdtemp(prefix="clustering-result-"))
    result_folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as temporary_result, ExitStack() as stack:
        if not folder:
            temporary_result.callback(shutil.rmtree, result_folder, ignore_errors=True)
        work = Path(stack.enter_context(TemporaryDirectory(prefix=".work-", dir=result_folder)))
        if isinstance(engine, str):
            in_memory = engine == "local" and not locations_in(source)
            engine = stack.enter_context(start_engine(engine, None if in_memory else work))
        progress = progress or stack.enter_context(progress_bar())
        rows, summaries = _read_rows(source, work, engine, import_options, progress, data_hash, rules is None)
        notes = list(rows.notes)
        if rules is None:
            from clustering.recipes.proposal import propose

            proposal = propose(summaries, features=features, scale=scale)
            rules = proposal.recipe
            notes += map(str, proposal.reasons)
        result = run_sweep(
            rows.table,
            rules,
            ks,
            engine=engine,
            folder=result_folder,
            options=options,
            seed=int(seed),
            selection=selection,
            progress=progress,
        )
        # The result and each of its solutions hold `overall`, so the files stay for as long as anything can read them.
        weakref.finalize(result.overall, temporary_result.pop_all().close)
    return Outcome(result, notes, rows.options)


def _read_recipe(recipe: Recipe | Mapping[str, Any] | str | os.PathLike[str] | None) -> Recipe | None:
    from clustering.recipes.schema import Recipe

    if recipe is None or isinstance(recipe, Recipe):
        return recipe
    return Recipe.parse(dict(recipe)) if isinstance(recipe, Mapping) else Recipe.read(Path(recipe))


def locations_in(source: Any) -> list[str]:
    """The paths or addresses that `source` names; none for data in memory."""
    items = source if isinstance(source, list | tuple) else [source]
    return [os.fspath(item) for item in items] if all(isinstance(item, str | os.PathLike) for item in items) else []


def start_engine(name: str, scratch: Path | None) -> Engine:
    if name not in ENGINES:
        raise ClusteringError(f"The engine must be one of {', '.join(ENGINES)}, not “{name}”.")
    if name == "spark":
        from clustering.engines.spark import SparkEngine

        return SparkEngine(scratch=scratch)
    from clustering.engines.local import LocalEngine

    return LocalEngine(scratch=scratch, memory_bytes=BLOCK_MEMORY_BYTES)


def _read_rows(
    source: Any,
    work: Path,
    engine: Engine,
    options: ImportOptions,
    progress: Progress,
    data_hash: str | None,
    must_summarise: bool,
) -> tuple[Imported, Sequence[ColumnSummary]]:
    """The columns' summaries take a further pass, which a run with its own recipe is spared."""
    from clustering.sources.frames import reading_of, table_from
    from clustering.sources.identity import check_data_hash
    from clustering.sources.importing import Imported, import_dataset, import_table
    from clustering.sources.profiling import summarise

    if not (locations := locations_in(source)):
        table = table_from(source, engine, options=options)
        return Imported(table, options=reading_of(table)), summarise(table, engine)[0] if must_summarise else ()
    if not must_summarise and not data_hash:
        return import_table(locations, work / "dataset", engine, options, progress), ()
    dataset = import_dataset(locations, work / "dataset", engine, options, progress)
    if data_hash:
        check_data_hash(dataset, data_hash)
    return Imported(dataset.table, dataset.manifest.notes, dataset.manifest.options), dataset.summaries


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """One line that each stage redraws, where somebody is watching: a terminal or a notebook."""
    if not sys.stderr.isatty() and "ipykernel" not in sys.modules:
        yield silent
        return
    from tqdm import tqdm

    layout = "{desc:<32.32} {percentage:3.0f}% |{bar:24}| {elapsed}"
    with tqdm(desc="Starting", total=1, bar_format=layout, leave=False) as bar:

        def show(stage: str, done: int, total: int) -> None:
            bar.total, bar.n = max(total, done, 1), done
            bar.set_description_str(stage)

        yield show
