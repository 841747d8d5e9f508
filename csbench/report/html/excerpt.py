"""The opening of a take that is too long to show whole."""

from csbench.records import Json

_MOST_WORDS = 60_000  # shared by the reference and the providers: about 2 MB of the page
_CHARACTERS_A_WORD = 8


def cut_to_opening(take: Json) -> bool:
    """True if anything was cut. The take then has a note that says so."""
    rows, said = take["rows"], take.get("said", ())
    most = _MOST_WORDS // (len(rows) + 1)
    notes = []
    if len(said) > most:
        notes.append(f"Only the first {most:,} of {len(said):,} words are aligned here.")
        take["said"], take["times"] = said[:most], take["times"] and take["times"][:most]
        take["languages"] = {at: tag for at, tag in take["languages"].items() if at < most}
        take["switches"] = [at for at in take["switches"] if at < most]
        for row in (row for row in rows if "marks" in row):
            row["marks"] = [mark for mark in row["marks"] if mark[0] < most]
            row["times"] = row["times"] and row["times"][: most + len(row["marks"])]
    texts = [(take, "reference"), *((row, "text") for row in rows)]
    length = most * _CHARACTERS_A_WORD
    if long := [(holder, name) for holder, name in texts if len(holder.get(name) or "") > length]:
        notes.append(f"The original texts stop after {length:,} characters.")
        for holder, name in long:
            holder[name] = f"{holder[name][:length]} …"
    if notes:
        take["note"] = " ".join(
            [*notes, "The rates count every word, and trials.csv has them all."]
        )
    return bool(notes)
