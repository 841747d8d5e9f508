// The list of clips: search, filter and sort.

const ROWS_AT_ONCE = 25;
const filters = byId("filters")?.elements;
const folded = (text) => text.normalize("NFD").replace(/\p{Diacritic}/gu, "").toLowerCase();
const naturally = new Intl.Collator("en", { numeric: true }).compare;
let matches = [];
let searchable;

const SHOWN = {
  all: () => true,
  wrong: (clip) => clip.errors > 0,
  right: (clip) => clip.words > 0 && clip.errors === 0 && !clip.unanswered,
  split: (clip) => clip.gap > 0,
  unanswered: (clip) => clip.unanswered,
};
const ORDERS = {
  errors: (a, b) => b.errors - a.errors,
  rate: (a, b) => b.errors / (b.words || 1) - a.errors / (a.words || 1),
  gap: (a, b) => b.gap - a.gap,
  id: (a, b) => naturally(a.id, b.id),
};

/** All that the page holds of a clip's texts. */
function textsOf([id, preview], at) {
  const takes = data.details[at] ?? [];
  const heard = takes.flatMap((take) => take.rows.map((row) => row.text));
  return folded([id, takes[0]?.reference ?? preview, ...heard].join("\n"));
}

function described([id, preview, cells], at, systems) {
  const figures = systems.map((system) => data.figures[cells[system]]);
  const clip = { id, preview, at, figures, errors: 0, words: 0, unanswered: false };
  const rates = [];
  for (const [, errors, words, status] of figures.filter(Boolean)) {
    clip.errors += errors;
    clip.words += words;
    clip.unanswered ||= Boolean(status);
    if (status !== "pending") rates.push(errors / (words || 1));
  }
  clip.gap = rates.length ? Math.max(...rates) - Math.min(...rates) : 0;
  return clip;
}

function rowElement({ id, preview, at, figures }) {
  const name = element(
    "td",
    {},
    element("a", { href: clipLink(id) }, id),
    at < data.details.length ? null : element("small", {}, " details left out"),
    element("div", { className: "preview", dir: "auto" }, preview === "" ? "(no words)" : (preview ?? "(no reference)")),
  );
  const cell = (figure) => element("td", { className: figure?.[3] ? "number unanswered" : "number" }, figure?.[0] ?? "–");
  return element("tr", {}, name, ...figures.map(cell));
}

function showRows(count) {
  const body = byId("list").tBodies[0];
  body.append(...matches.slice(body.rows.length, body.rows.length + count).map(rowElement));
  byId("more").hidden = body.rows.length === matches.length;
  const [some, all, shown] = [matches, data.clips, body.rows].map((clips) => clips.length.toLocaleString("en"));
  const under = filters.condition.value === "clean" ? "" : ` under ${filters.condition.value}`;
  const first = byId("more").hidden ? "" : ` The first ${shown} are shown.`;
  byId("count").textContent = `${some} of ${all} clips, with each provider's WER${under}.${first}`;
}

function updateList() {
  const { search, provider, condition, show, sort } = filters;
  const systems = [...data.systems.keys()].filter((at) => {
    const [ownProvider, ownCondition] = data.systems[at];
    return ownCondition === condition.value && ["", ownProvider].includes(provider.value);
  });
  const wanted = folded(search.value.trim());
  if (wanted) searchable ??= data.clips.map(textsOf);
  matches = data.clips
    .map((clip, at) => described(clip, at, systems))
    .filter((clip) => clip.figures.some(Boolean) && SHOWN[show.value](clip))
    .filter((clip) => !wanted || searchable[clip.at].includes(wanted))
    .sort(ORDERS[sort.value]);
  const heads = systems.map((at) => element("th", { className: "number" }, data.systems[at][0]));
  byId("list").tHead.replaceChildren(element("tr", {}, element("th", {}, "Clip"), ...heads));
  byId("list").tBodies[0].replaceChildren();
  showRows(ROWS_AT_ONCE);
}

if (filters) {
  for (const [select, names] of [[filters.provider, providers], [filters.condition, data.conditions]]) {
    select.append(...names.map((name) => new Option(name, name)));
    select.parentElement.hidden = names.length < 2;
  }
  byId("filters").oninput = updateList;
  byId("filters").onsubmit = (event) => event.preventDefault();
  byId("more").onclick = () => showRows(4 * ROWS_AT_ONCE);
  updateList();
}
