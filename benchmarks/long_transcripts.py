"""A long bilingual meeting, and a transcript of it, with times, speakers and language tags."""

import random

TERMS = ["roadmap", "next week", "presupuesto"]
_WORDS_A_MINUTE = 180
_VOCABULARY = {
    "en": "we the to and a need review roadmap next week team budget that is it not can you finish "
    "before meeting customer should think about this plan really okay three twenty 15 don't",
    "es": "que de no la el es y en lo un por qué necesitamos terminar semana presupuesto porque "
    "equipo cliente mañana ahora pero bueno vamos reunión tiene para todo dos cuarenta",
}


def transcripts(minutes, error_rate=0.15):
    chance, step = random.Random(0), 60_000 // _WORDS_A_MINUTE
    vocabulary = {language: words.split() for language, words in _VOCABULARY.items()}
    said, heard, now, language = [], [], 0, "en"
    while now < minutes * 60_000:
        speaker, words, guesses = chance.randrange(6), [], []
        for _ in range(chance.randint(3, 25)):
            if chance.random() < 0.12:
                language = "es" if language == "en" else "en"
            text, other = chance.choices(vocabulary[language], k=2)
            word = {"text": text, "startMs": now, "endMs": now + step - 30, "language": language}
            words.append(word)
            wrong = chance.random() < error_rate
            late = chance.randrange(30)
            for guess in chance.choice([[], [other], [other], [text, other]]) if wrong else [text]:
                guesses.append(word | {"text": guess, "startMs": now + late})
            now += step
        said.append(_segment(words, f"speaker {speaker}"))
        if guesses:
            heard.append(_segment(guesses, str(speaker if chance.random() < 0.9 else 6)))
    return [{"text": " ".join(s["text"] for s in each), "segments": each} for each in (said, heard)]


def _segment(words, speaker):
    times = {"startMs": words[0]["startMs"], "endMs": words[-1]["endMs"]}
    return {"text": " ".join(w["text"] for w in words), "speaker": speaker, "words": words, **times}
