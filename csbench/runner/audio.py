"""A job's audio for a local engine. It blocks, and only workers pay for PyAV."""

from typing import TYPE_CHECKING

from csbench.runner.plan import Job

if TYPE_CHECKING:
    from csbench.audio.samples import Samples


def mono_samples(job: Job, rate: int) -> "Samples":
    from csbench.audio.decode import decode_mono

    return decode_mono(job.source, job.audio.hash, rate)
