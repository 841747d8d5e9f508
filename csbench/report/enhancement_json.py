"""The `enhancers` of report.json."""

import msgspec

from csbench.records import Json
from csbench.report.enhancement_summary import Contrast, Side, Study
from csbench.scoring.scores import not_available


def study_json(study: Study) -> Json:
    return {
        "raw": study.raw,
        "conditions": study.conditions,
        "contrasts": list(map(_contrast, study.contrasts)),
        "spreads": msgspec.to_builtins(study.spreads),
        "files": msgspec.to_builtins(study.files),
    }


def _contrast(each: Contrast) -> Json:
    shown = {name: getattr(each, name) for name in ("scenario", "mode", "provider", "trials")}
    enhanced = [
        _side(side) | {"relativeChange": msgspec.to_builtins(side.change)} for side in each.enhanced
    ]
    return shown | {"raw": _side(each.raw), "enhanced": enhanced, "best": each.best.condition}


def _side(side: Side) -> Json:
    no_leak = not_available("needs word times, and labels for where another voice speaks alone")
    leak = side.leak.as_json() if side.leak else no_leak
    return {"condition": side.condition, "wer": side.wer.as_json(), "leak": leak}
