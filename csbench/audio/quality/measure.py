"""Every measure of quality, for one piece of audio."""

from functools import partial
from statistics import fmean

from csbench.audio.delay import delay
from csbench.audio.memory import require
from csbench.audio.quality import RATE, dnsmos, dnsmos_c, fidelity
from csbench.audio.quality.model import Model
from csbench.audio.quality.wanted import Wanted
from csbench.audio.quality.windows import windows
from csbench.audio.samples import Samples, padded
from csbench.records import Quality

_FIDELITY_COPIES = 40


def measure(heard: Samples, clean: Samples | None, wanted: Wanted, model: Model) -> Quality:
    score = partial(dnsmos_c.mos, model) if model.is_checkpoint else dnsmos.p835
    segments = (heard[start * RATE // 1000 : end * RATE // 1000] for start, end in wanted.spans)
    mos = tuple(fmean(map(score, windows(segment))) for segment in segments)
    stoi = si_sdr = pesq = None
    if clean is not None and wanted.fidelity:
        require(_FIDELITY_COPIES * clean.nbytes, "measuring STOI")
        aligned = padded(heard, -delay(clean, heard, RATE), len(clean))
        stoi, si_sdr = fidelity.stoi(clean, aligned), fidelity.si_sdr(clean, aligned)
    if clean is not None and wanted.pesq:
        pesq = fidelity.pesq(clean, heard)
    return Quality(mos, stoi, si_sdr, dnsmos.p808(heard) if wanted.p808 else None, pesq)
