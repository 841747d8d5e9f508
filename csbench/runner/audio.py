"""The one way from a job to its audio. All of it blocks, and only workers pay for PyAV."""

from typing import TYPE_CHECKING

from csbench.audio.identity import read_unchanged
from csbench.runner.plan import Job

if TYPE_CHECKING:
    from csbench.audio.samples import Samples


def file_bytes(job: Job) -> bytes:
    """For audio that has an `extension`."""
    return read_unchanged(job.source, job.audio.hash)


def flac_bytes(job: Job) -> bytes:
    from csbench.audio.encode import source_as_flac

    return source_as_flac(job.source, job.audio.hash)


def mono_samples(job: Job, rate: int) -> "Samples":
    from csbench.audio.decode import decode_mono

    return decode_mono(job.source, job.audio.hash, rate)


def pcm_bytes(job: Job, rate: int) -> bytes:
    from csbench.audio.encode import to_pcm16

    return to_pcm16(mono_samples(job, rate))
