import numpy as np

from clustering.analysis.job import run_sweep
from clustering.arrow_files import map_table
from clustering.engines.local import LocalEngine
from clustering.recipes.schema import Recipe
from clustering.sources.frames import table_from


def solve(folder, data, ks, recipe=None, block_rows=None, engine=None, **settings):
    """Without a recipe, all columns are unscaled features."""
    with engine or LocalEngine() as running:
        table = table_from(data, running, block_rows=block_rows)
        names = [column.name for column in table.columns]
        rules = Recipe.parse(recipe) if recipe else Recipe.from_features(names, scale="none")
        return run_sweep(table, rules, ks, engine=running, folder=folder, **settings)


def rules(features, scale="none", **roles):
    columns = [{"names": features}, *({"names": names, "role": role} for role, names in roles.items())]
    return {"format": 1, "columns": columns, "scale": scale}


def labels_of(result, k):
    """From 0, and -1 for a row that was left out."""
    return np.concatenate([block.clusters[k].fill_null(0).to_numpy() for block in result.assignments([k])]) - 1


def blobs(centers, sizes, sd=1.0, seed=0):
    random = np.random.default_rng(seed)
    points = np.repeat(np.array(centers, float), sizes, axis=0)
    return random.permutation(points + sd * random.normal(size=points.shape))


def file_bytes(folder):
    """Everything in a folder but the traces, which hold times. Arrow pads its files with stray bytes."""
    paths = (path for path in folder.rglob("*") if path.is_file() and "Trace" not in path.name)
    return {
        str(path.relative_to(folder)): map_table(path) if path.suffix == ".arrow" else path.read_bytes()
        for path in paths
    }


CORNERS = [(5, 5), (5, -5), (-5, 5), (-5, -5)]
