"""Small public tables to try the workbench on. They come with Plotly's package."""

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path


@dataclass(frozen=True)
class Sample:
    key: str
    title: str
    description: str

    @property
    def path(self) -> Path:
        return Path(str(files("plotly")), "package_data", "datasets", f"{self.key}.csv.gz")


SAMPLES = {
    sample.key: sample
    for sample in (
        Sample("gapminder", "Gapminder", "Life expectancy, population and income of 142 countries, 1952 to 2007."),
        Sample("iris", "Iris", "Petal and sepal sizes of 150 flowers from three species."),
        Sample("tips", "Restaurant tips", "244 bills with their tip, party size, day and time."),
    )
}
