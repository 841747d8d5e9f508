"""Plotly's script, from its makers' package, without the kinds of chart that no report draws."""

import re
from importlib.util import find_spec
from pathlib import Path

from csbench.errors import InputError

# The bundle's last module loads the core, and then registers maps, 3D and forty other kinds.
_ENTRY = re.compile(
    r"var (?P<plotly>[\w$]+)=(?P<core>[\w$]+)\(\);(?P=plotly)\.register\(\[[\w$(),]+\]\);"
    r"[\w$]+\.exports=(?P=plotly)\}\);return [\w$]+\(\);"
)
_MODULE = r'var {}=[\w$]+\(\([\w$,]+\)=>\{{"use strict";[\w$]+\.exports=[\w$]+\(\)\}}\);'


def plotly_script() -> str:
    """Read as a file, since the package's Python side is slow to import."""
    spec = find_spec("plotly")
    if spec is None or spec.origin is None:
        raise InputError("report.html needs the package plotly: install csbench again")
    return core_of((Path(spec.origin).parent / "package_data/plotly.min.js").read_text("utf-8"))


def core_of(bundle: str) -> str:
    """The core draws scatter traces and shapes, and is a quarter of the bundle to load.

    Each module stands after all that it needs, so the core ends with its own definition. The
    licences at both ends are kept. A bundle that is laid out otherwise is used whole.
    """
    entry = _ENTRY.search(bundle, bundle.rfind("var ", 0, bundle.rfind(".register([")))
    core = entry and re.search(_MODULE.format(re.escape(entry["core"])), bundle)
    if not (entry and core):
        return bundle
    return f"{bundle[: core.end()]}return {entry['core']}();{bundle[entry.end() :]}"
