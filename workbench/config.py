"""Every WORKBENCH_* setting, declared once with its default and help. Code reads them as `settings.WORKBENCH`."""

import json
import os
from collections.abc import Mapping
from ipaddress import IPv4Network, IPv6Network
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, HttpUrl, ValidationError

from clustering.errors import ClusteringError

PREFIX = "WORKBENCH_"
LOOPBACK = ("127.0.0.1", "localhost", "::1")


class SetupError(ClusteringError):
    """The server cannot work as it is set up. The message tells the operator what to mend."""


def _separated_by(separator: str) -> BeforeValidator:
    def split(value: Any) -> Any:
        return [part.strip() for part in value.split(separator) if part.strip()] if isinstance(value, str) else value

    return BeforeValidator(split)


Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]
Folders = Annotated[tuple[Folder, ...], _separated_by(os.pathsep)]
Words = Annotated[tuple[str, ...], _separated_by(",")]
Networks = Annotated[tuple[IPv4Network | IPv6Network, ...], _separated_by(",")]
Properties = Annotated[dict[str, str], BeforeValidator(lambda text: json.loads(text or "{}"))]


class Config(BaseModel):
    # Addresses may hold passwords, so they stay out of errors and of the repr.
    model_config = ConfigDict(frozen=True, validate_default=True, hide_input_in_errors=True)

    data_dir: Folder = Field(Path("workbench-data"), description="Holds datasets, results and the secret key.")
    import_roots: Folders = Field((), description="Folders whose files users may point to.")
    remote_prefixes: Words = Field((), description="The s3:// and hdfs:// prefixes that users may point to.")
    private_networks: Networks = Field((), description="Private networks that web addresses may lead to.")
    max_upload_gb: float = Field(5, gt=0, description="The largest upload or download.")
    max_unpacked_gb: float = Field(50, gt=0, description="The most that one import may unpack or copy.")
    public_url: HttpUrl | None = Field(None, description="The address at which users reach a shared server.")
    database_url: str | None = Field(None, repr=False, description="A PostgreSQL database, in place of SQLite.")
    redis_url: str | None = Field(None, repr=False, description="A Redis broker, in place of the embedded one.")
    engine: Literal["spark", "local"] = Field("spark", description="What runs jobs. Without Java it is local.")
    spark_master: str = Field("local[*]", description="The Spark master.")
    spark_cores: int = Field(4, ge=1, description="The most cores of a Spark cluster that one worker takes.")
    spark_driver_host: str | None = Field(None, description="The address at which executors reach this machine.")
    spark_properties: Properties = Field({}, repr=False, description="Further Spark properties, as JSON.")
    run_workers: int = Field(1, ge=1, description="How many runs this machine works on at once.")
    stale_seconds: float = Field(30, ge=3, description="A job whose worker is silent this long is queued again.")
    max_attempts: int = Field(3, ge=1, description="A job that loses its worker this often fails.")
    sign_in_attempts: int = Field(5, ge=1, description="Failed sign-ins that lock an account for 15 minutes.")
    link_minutes: float = Field(60, gt=0, description="How long a sign-in link stays valid.")
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = Field("INFO", description="The least level logged.")
    debug: bool = Field(False, description="For development: serve templates and static files from the checkout.")

    @property
    def scratch_dir(self) -> Path:
        """For unfinished files. A rename moves them into the rest of the data folder."""
        return self.data_dir / "scratch"


def read_config(environment: Mapping[str, str] = os.environ) -> Config:
    """An empty variable counts as unset."""
    given = {name: value for name in Config.model_fields if (value := environment.get(PREFIX + name.upper()))}
    try:
        return Config.model_validate(given)
    except ValidationError as error:
        problems = [f"{PREFIX}{str(problem['loc'][0]).upper()}: {problem['msg']}." for problem in error.errors()]
        raise SetupError(" ".join(problems)) from None
