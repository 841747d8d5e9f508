"""Compiling NeMo's grammar, and working out from it which text each class of token takes.

NeMo's tagger tries every class at every word, and most of its time goes on those that fail. So the
arc into each class becomes a gate: a label that the input offers only where that class matches.
"""

import logging
from array import array
from collections.abc import Callable
from pathlib import Path

import msgspec
import pynini
from pynini.lib import byte
from pywrapfst import I_LABEL_SORTED, Arc

from csbench.text.recipes.nemo.spans import FEW_DIGITS, Classes

# NeMo weighs the arc into a class from 1.01 to 1.12, into punctuation 2.1 and into a plain word
# 100. No other arc weighs as much as 1.
_CLASS, _PUNCTUATION, _WORD = 1, 2, 99
_DIGITS = frozenset(b"0123456789")
_FIRST_GATE = 256  # the tagger's other labels are bytes


def compile_grammar(folder: Path) -> None:
    """Write NeMo's own archives, and beside them the files that `Nemo` reads."""
    from nemo_text_processing.text_normalization.normalize import Normalizer

    logging.getLogger("NeMo-text-processing").setLevel(logging.WARNING)
    nemo = Normalizer(input_case="cased", lang="en", cache_dir=str(folder))
    tagger, classes = _gated(nemo.tagger.fst)
    (folder / "classes.msgpack").write_bytes(msgspec.msgpack.encode(classes))
    stages = {
        "tagger": tagger,
        "small-tagger": _within(tagger, FEW_DIGITS),
        "verbalizer": nemo.verbalizer.fst,
        "tidier": nemo.post_processor.fst,
    }
    for name, fst in stages.items():
        # Checked now and saved with it. `arcsort` could reorder arcs, and their order settles ties.
        fst.properties(I_LABEL_SORTED, True)
        (folder / f"{name}.fst").write_bytes(fst.write_to_string())


def _gated(tagger: pynini.Fst) -> tuple[pynini.Fst, Classes]:
    choice = max((list(tagger.arcs(state)) for state in tagger.states()), key=_count_entries)
    gates = {_kind(arc): _FIRST_GATE + number for number, arc in enumerate(choice)}
    one_token = _rewritten(tagger, lambda arc: None if _kind(arc) in gates else arc)

    taken, always_open = {}, []
    for arc in choice:
        gate, weight = gates[_kind(arc)], float(arc.weight)
        if weight < _PUNCTUATION:
            taken[gate] = _taken_from(one_token, arc.nextstate)
        else:
            always_open.append(gate)
        if weight > _WORD:
            # A word may hold spaces if it is phonetic script in brackets, which NeMo leaves alone.
            spaced = byte.BYTE.star + " " + byte.BYTE.star
            taken[gate] = pynini.intersect(_taken_from(one_token, arc.nextstate), spaced).optimize()

    def gated(arc: Arc) -> Arc:
        return Arc(gates.get(_kind(arc), arc.ilabel), arc.olabel, arc.weight, arc.nextstate)

    return _rewritten(tagger, gated), _flattened(taken, always_open)


def _within(tagger: pynini.Fst, digits: int) -> pynini.Fst:
    """Without the states that only more digits could lead through.

    The whole tagger tries a `3` in every place from units to trillions.
    """

    def counting(arc: Arc) -> Arc:
        return Arc(arc.ilabel, arc.olabel, int(arc.ilabel in _DIGITS), arc.nextstate)

    counter = _rewritten(tagger, counting)
    before, after = (pynini.shortestdistance(counter, reverse=back) for back in (False, True))
    needed = [float(one) + float(other) for one, other in zip(before, after, strict=True)]
    kept = _rewritten(tagger, lambda arc: arc if needed[arc.nextstate] <= digits else None)
    kept.connect()
    return kept


def _kind(arc: Arc) -> tuple[float, int]:
    """A class is known by its weight and the first letter of its tag. A few share both."""
    return float(arc.weight), arc.olabel


def _count_entries(arcs: list[Arc]) -> int:
    return sum(float(arc.weight) > _CLASS for arc in arcs)


def _rewritten(fst: pynini.Fst, change: Callable[[Arc], Arc | None]) -> pynini.Fst:
    changed = fst.copy()
    for state in fst.states():
        changed.delete_arcs(state)
        arcs = [arc for arc in map(change, fst.arcs(state)) if arc is not None]
        for arc in sorted(arcs, key=lambda arc: arc.ilabel):
            changed.add_arc(state, arc)
    return changed


def _taken_from(fst: pynini.Fst, state: int) -> pynini.Fst:
    """A deterministic automaton of the input that leads from that state to the end."""
    rest = fst.copy().set_start(state).connect().project("input")
    taken: pynini.Fst = pynini.determinize(
        pynini.arcmap(rest, map_type="rmweight").rmepsilon()
    ).minimize()
    return taken


def _flattened(automata: dict[int, pynini.Fst], always_open: list[int]) -> Classes:
    starts, finals, offsets, labels, targets = [], {}, [0], bytearray(), array("i")
    for gate, fst in automata.items():
        first = len(offsets) - 1
        starts.append(first + fst.start())
        for state in fst.states():
            if float(fst.final(state)) == 0:
                finals[first + state] = gate
            for arc in fst.arcs(state):
                labels.append(arc.ilabel)
                targets.append(first + arc.nextstate)
            offsets.append(len(labels))
    return Classes(always_open, starts, finals, offsets, bytes(labels), targets.tobytes())
