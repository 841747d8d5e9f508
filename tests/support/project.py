"""A user's working folder, driven through the real command line."""

import json
import subprocess
import sys

from tests.support.audio import numbered_wav


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.manifest = folder / "data" / "manifest.json"
        self.results = folder / "results"

    def configure(self, extra="", **providers):
        tables = [
            f"[providers.{name}]\n" + "".join(f"{k} = {_toml(v)}\n" for k, v in entry.items())
            for name, entry in providers.items()
        ]
        (self.folder / "csbench.toml").write_text("\n".join([extra, *tables]), encoding="utf-8")

    def add_clips(self, count, **fields):
        """Clips `c0`, `c1` and so on, each with the reference that the fake server hears in it."""
        self.set_clips([self.clip(number, **fields) for number in range(count)])

    def clip(self, number, seconds=0.1, **fields):
        path = self.folder / "data" / "audio" / f"{number}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(numbered_wav(number, seconds))
        row = {"id": f"c{number}", "audioPath": f"audio/{number}.wav", "languagePair": ["en", "es"]}
        return row | {"text": f"clip number {number}"} | fields

    def set_clips(self, rows):
        self.manifest.write_text(json.dumps(rows))

    def start(self, *arguments, **options):
        command = [sys.executable, "-m", "csbench", *map(str, arguments)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(command, cwd=self.folder, encoding="utf-8", **pipes, **options)

    def csbench(self, *arguments, status=0, typed="", **options):
        """Run a command, check its exit status, and give all that it printed."""
        process = self.start(*arguments, **options)
        try:
            output = process.communicate(typed, timeout=400)[0]
        finally:
            process.kill()
        assert process.returncode == status, output
        assert "Traceback" not in output, output
        return output

    def run(self, *arguments, provider="fake", **options):
        return self.csbench("run", "--provider", provider, *arguments, **options)

    def read(self, name):
        return json.loads((self.results / name).read_bytes())

    def system(self, provider="fake"):
        [found] = [s for s in self.read("report.json")["systems"] if s["provider"] == provider]
        return found

    def written_bytes(self):
        files = [*self.results.rglob("*"), *(self.folder / "cache").rglob("*")]
        return b"".join(path.read_bytes() for path in files if path.is_file())


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name} = {_toml(item)}" for name, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)
