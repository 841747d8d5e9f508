"""Synthesise the demo clips with Kokoro, and write their manifest and references.

    pip install kokoro-onnx "misaki[zh]" soundfile soxr huggingface-hub
    npm pack kokoro-js && tar xzf kokoro-js-*.tgz      # Kokoro's makers ship its voices here
    python data/make_demo.py package/voices

Each stretch is phonemised in its own language and the phonemes are joined, so that one voice
switches language in mid-sentence.
"""

import json
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from kokoro_onnx import Kokoro
from misaki.zh import ZHG2P

HERE = Path(__file__).parent
RATE = 16_000
PAUSE = np.zeros(RATE * 3 // 10, np.float32)
INSIDE, BETWEEN = "intra-sentential-code-switching", "inter-sentential-code-switching"

# name: (scenario, turns). A turn is a voice and its words, with each language marked `[xx]`.
CLIPS = {
    "invoice": (INSIDE, [("ef_dora", "[en] I already sent the invoice, [es] pero el cliente todavía no ha contestado.")]),
    "deadline": (INSIDE, [("em_alex", "[es] Mañana tenemos que revisar el [en] budget [es] antes del [en] deadline.")]),
    "pharmacy": (INSIDE, [("af_heart", "[en] Could you stop at [es] la farmacia [en] on your way home from work?")]),
    "password": (INSIDE, [("ef_dora", "[es] No puedo entrar a mi cuenta porque [en] I forgot my password again.")]),
    "train": (BETWEEN, [("am_michael", "[en] The train is running late again. [es] Empiecen la reunión sin mí, por favor.")]),
    "dinner": (BETWEEN, [("em_alex", "[es] Mi abuela cocina todos los domingos. [en] You should come and eat with us.")]),
    "mandarin": (INSIDE, [("zf_xiaoxiao", "[zh] 我们明天下午有一个 [en] meeting, [zh] 请把 [en] report [zh] 发给我。")]),
    "order": ("numbers", [("af_bella", "[en] Your total is forty two dollars, [es] y el paquete llega en tres días.")]),
    "flight": ("numbers", [("em_alex", "[es] El vuelo sale a las siete y media, [en] from gate twenty six.")]),
    "help-desk": ("two-speakers", [
        ("am_michael", "[en] Good morning, how can I help you today?"),
        ("ef_dora", "[es] Hola, necesito cambiar mi [en] shipping address."),
        ("am_michael", "[en] Of course. What is the new street?"),
    ]),
    "english": ("monolingual", [("bf_emma", "[en] The library closes early on Friday, so please return the books before lunch.")]),
    "spanish": ("monolingual", [("ef_dora", "[es] El mercado del barrio abre temprano y siempre tiene fruta fresca.")]),
    "silence": ("silence", []),
}  # fmt: skip


def stretches(marked):
    return [(code, text.strip()) for code, text in re.findall(r"\[(\w+)\]([^\[]+)", marked)]


def phonemes(kokoro, language, text):
    if language == "zh":
        return ZHG2P()(text)[0]
    return kokoro.tokenizer.phonemize(text, {"en": "en-us", "es": "es-419"}[language])


def speak(kokoro, turns):
    """The audio of a conversation, and its segments."""
    audio, segments = PAUSE if turns else np.zeros(3 * RATE, np.float32), []
    voices = list(dict.fromkeys(voice for voice, _ in turns))
    for voice, marked in turns:
        parts = stretches(marked)
        joined = " ".join(phonemes(kokoro, *part) for part in parts)
        samples, rate = kokoro.create(joined, voice, is_phonemes=True)
        start = len(audio)
        audio = np.concatenate([audio, soxr.resample(samples, rate, RATE), PAUSE])
        segments.append(
            {
                "speaker": f"speaker_{voices.index(voice) + 1}",
                "startMs": start * 1000 // RATE,
                "endMs": (len(audio) - len(PAUSE)) * 1000 // RATE,
                "text": " ".join(text for _, text in parts),
                "words": [
                    {"text": word, "language": language}
                    for language, text in parts
                    for word in re.findall(r"\w" if language == "zh" else r"[\w']+", text)
                ],
            }
        )
    return audio, segments


def write_json(path, data):
    text = json.dumps(data, ensure_ascii=False, indent=2)
    one_word_a_line = re.sub(r'\{\s+("text": .*,)\s+("language": .*)\s+\}', r"{ \1 \2 }", text)
    path.parent.mkdir(exist_ok=True)
    path.write_text(one_word_a_line + "\n", encoding="utf-8")


def main(voice_folder):
    model = hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model_quantized.onnx")
    voices = {
        path.stem: np.fromfile(path, np.float32).reshape(-1, 1, 256)
        for path in voice_folder.glob("*.bin")
    }
    manifest = []
    (HERE / "audio").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        np.savez(f"{scratch}/voices.npz", **voices)
        kokoro = Kokoro(model, f"{scratch}/voices.npz")
        for name, (scenario, turns) in CLIPS.items():
            clip_id = f"demo-{name}"
            audio, segments = speak(kokoro, turns)
            soundfile.write(HERE / "audio" / f"{clip_id}.flac", audio.clip(-1, 1), RATE, "PCM_16")
            write_json(
                HERE / "ground-truth" / f"{clip_id}.json",
                {"audioId": clip_id, "segments": segments},
            )
            spoken = {word["language"] for segment in segments for word in segment["words"]}
            manifest.append(
                {
                    "id": clip_id,
                    "audioPath": f"./audio/{clip_id}.flac",
                    "languagePair": sorted(spoken) or ["en", "es"],
                    "scenario": scenario,
                    "synthetic": True,
                    "notes": "Synthetic speech (Kokoro-82M)." if turns else "Synthetic silence.",
                }
            )
    write_json(HERE / "manifest.json", manifest)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
