// One clip, in a dialog: for each condition, a player, the alignment and the original texts.

const dialog = byId("clip");
const clipLink = (id) => `#clip=${encodeURIComponent(id)}`;

/** The player, and a function that plays from a time in the clip. */
function playerOf(source) {
  if (!source || source.missing) return [source && element("p", {}, source.missing), null];
  const start = (source.startMs ?? 0) / 1000;
  const end = source.endMs ? source.endMs / 1000 : Infinity;
  const src = source.embedded ? byId(`audio-${source.embedded}`).textContent : `${source.url}#t=${start}`;
  const audio = element("audio", { controls: true, preload: "metadata", src });
  audio.onerror = () => audio.replaceWith(element("p", {}, "No audio: the file is not here, or this browser can't play it."));
  audio.onplay = () => {
    for (const other of dialog.querySelectorAll("audio")) if (other !== audio) other.pause();
  };
  // A clip that is cut from a longer recording stops where it ends.
  audio.ontimeupdate = () => {
    if (audio.currentTime < end) return;
    audio.pause();
    audio.currentTime = start;
  };
  function seek(milliseconds) {
    audio.currentTime = start + milliseconds / 1000;
    audio.play().catch(() => {}); // `onerror` says why
  }
  return [audio, seek];
}

function definitions(pairs) {
  const items = pairs.filter(([, text]) => text != null);
  return element("dl", {}, ...items.flatMap(([name, text]) => [element("dt", {}, name), element("dd", { dir: "auto" }, text)]));
}

function takeElement(take, reference, open) {
  const title = take.condition + (take.draw ? `, draw ${take.draw + 1}` : "");
  const section = element("details", { className: "take", open }, element("summary", {}, title, " ", element("small", {}, take.rates)));
  function fill() {
    if (!section.open || section.childElementCount > 1) return;
    const [player, seek] = playerOf(take.audio);
    const alignment = take.said ? alignmentElement(take, seek) : null;
    const texts = [["Reference", reference], ...take.rows.map((row) => [row.provider, row.text])];
    const parts = [
      take.note && element("p", {}, take.note),
      player,
      take.audio?.channel != null && element("p", {}, `This plays every channel of the file. The providers heard only channel ${take.audio.channel}, counted from 0.`),
      alignment?.querySelector("button.word") && element("p", {}, "Click a word to hear it."),
      definitions(take.rows.map((row) => [row.provider, row.outcome])),
      element("details", { open: !alignment }, element("summary", {}, "Original text"), definitions(texts)),
      alignment,
    ];
    section.append(...parts.filter(Boolean));
  }
  section.ontoggle = fill;
  fill();
  return section;
}

/** `neighbours` are the ids in the list, for stepping through it. */
function openClip(id, condition, neighbours) {
  const place = data.clips.findIndex(([each]) => each === id);
  const takes = data.details[place] ?? [];
  const held = new Set(takes.map((take) => take.condition));
  const isWhole = takes.length && data.systems.every(([, name], at) => held.has(name) || !data.clips[place][2][at]);
  const isOpen = (take) => takes.length <= 2 || take === (takes.find((each) => each.condition === condition) ?? takes[0]);
  const leftOut = `${takes.length ? "Other conditions" : "This clip's details"} were left out, to keep the page small. The texts and counts are in trials.csv.`;
  byId("clip-title").textContent = id;
  byId("takes").replaceChildren(
    ...takes.map((take) => takeElement(take, takes[0].reference, isOpen(take))),
    isWhole ? "" : element("p", {}, leftOut),
  );
  const at = neighbours.indexOf(id);
  for (const [name, other] of [["previous", neighbours[at - 1]], ["next", neighbours[at + 1]]]) {
    byId(name).disabled = at < 0 || other === undefined;
    byId(name).onclick = () => openClip(other, condition, neighbours);
  }
  history.replaceState(null, "", clipLink(id));
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

byId("close").onclick = () => dialog.close();
dialog.onclose = () => {
  if (dialog.open) return; // it has been opened again since
  byId("takes").replaceChildren();
  history.replaceState(null, "", location.href.split("#")[0]);
};
