"""What the fault tests share: a run to break in the middle, and the proof that it recovered."""

from tests.platform.tables import LONG_KS, NOISE_RULES, noise
from tests.processes import wait_for


def start_long_run(visitor, dataset=None):
    """Returns once the first k is published, with seconds of work still ahead."""
    run = visitor.start_run(dataset or visitor.imported(noise()), NOISE_RULES, LONG_KS)
    wait_for(lambda: first_solution(visitor, run).exists() or visitor.job(run)["error"])
    assert visitor.job(run)["status"] == "running", visitor.job(run)["error"]
    return run


def first_solution(visitor, run):
    return visitor.server.data_dir / "runs" / run / "k2"


def written_at(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def job_scratch(server):
    return list(server.data_dir.glob("scratch/job-*"))


def assert_resumes(visitor, run, undisturbed, attempts=2):
    finished = written_at(first_solution(visitor, run))
    assert visitor.results(run) == undisturbed
    assert visitor.job(run)["attempt"] == attempts
    assert written_at(first_solution(visitor, run)) == finished
    wait_for(lambda: not job_scratch(visitor.server))
