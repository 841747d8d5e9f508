// Lays the scorer's alignments out in columns: the reference, then a row for each provider.

const COLUMNS_AT_ONCE = 1000;
const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}]/u;
const MEANINGS = { replace: "substituted", delete: "deleted", insert: "inserted" };

/** For each word of the reference, and for its end: what was inserted before it, and its cell. */
function placesOf(row, said) {
  const places = [...said, null].map((text) => ({ inserted: [], cell: { text } }));
  for (const [at, kind, text] of row.marks) {
    if (kind === "insert") places[at].inserted.push({ kind, text });
    else places[at].cell = { kind, text: kind === "delete" ? said[at] : text };
  }
  const heard = places.flatMap(({ inserted, cell }) => [...inserted, cell]);
  heard.filter((cell) => cell.kind !== "delete").forEach((cell, at) => (cell.time = row.times?.[at]));
  return places;
}

function columnsOf(take, rows) {
  const everyones = rows.map((row) => placesOf(row, take.said));
  const columns = [];
  for (let at = 0; at <= take.said.length; at++) {
    const places = everyones.map((own) => own[at]);
    const inserted = Math.max(...places.map((place) => place.inserted.length));
    for (let n = 0; n < inserted; n++) {
      columns.push({ cells: [undefined, ...places.map((place) => place.inserted[n])] });
    }
    if (at < take.said.length) {
      const said = { kind: "said", text: take.said[at], time: take.times?.[at] };
      columns.push({ at, cells: [said, ...places.map((place) => place.cell)] });
    }
  }
  return columns;
}

function wordElement(cell, seek) {
  if (!cell) return element("span");
  const timed = cell.time != null;
  const word = element(timed ? "button" : "span", { className: `word ${cell.kind ?? ""}` }, cell.text);
  if (MEANINGS[cell.kind]) word.title = MEANINGS[cell.kind];
  if (timed) Object.assign(word, { tabIndex: -1, onclick: () => seek(cell.time) });
  return word;
}

/** The words are one stop for Tab. The arrows move among them. */
function moveFocus(event, rightToLeft) {
  const column = event.target.closest(".column");
  if (!column || !event.key.startsWith("Arrow")) return;
  const row = [...column.children].indexOf(event.target);
  const vertical = event.key === "ArrowUp" || event.key === "ArrowDown";
  const forward = event.key === "ArrowDown" || event.key === (rightToLeft ? "ArrowLeft" : "ArrowRight");
  const step = forward ? "nextElementSibling" : "previousElementSibling";
  for (let at = (vertical ? event.target : column)[step]; at; at = at[step]) {
    const word = vertical ? at : at.children[row];
    if (word.tagName === "BUTTON") {
      [event.target.tabIndex, word.tabIndex] = [-1, 0];
      word.focus();
      break;
    }
  }
  event.preventDefault();
}

function alignmentElement(take, seek) {
  const rows = take.rows.filter((row) => row.marks);
  const columns = columnsOf(take, rows);
  const languages = [...new Set(Object.values(take.languages))].sort();
  const switches = new Set(take.switches);
  const firstTagged = Number(Object.keys(take.languages)[0]);
  const rightToLeft = 2 * take.said.filter((word) => RIGHT_TO_LEFT.test(word)).length > take.said.length;

  function columnElement({ at, cells }) {
    const language = take.languages[at];
    const tag = element("span", { className: switches.has(at) ? "tag switch" : "tag" });
    if (language) tag.dataset.tone = languages.indexOf(language) % 3;
    if (switches.has(at) || at === firstTagged) tag.textContent = language;
    return element("div", { className: "column" }, tag, ...cells.map((cell) => wordElement(cell, seek)));
  }

  const lines = element("div", { className: "columns", onkeydown: (event) => moveFocus(event, rightToLeft) });
  const more = element("button", { type: "button", onclick: showMore });
  function showMore() {
    const shown = lines.childElementCount;
    lines.append(...columns.slice(shown, shown + COLUMNS_AT_ONCE).map(columnElement));
    more.textContent = `Show more (${(columns.length - lines.childElementCount).toLocaleString("en")} words left)`;
    more.hidden = lines.childElementCount === columns.length;
  }
  showMore();
  lines.querySelector("button")?.setAttribute("tabindex", 0);

  const names = element("div", { className: "names" });
  const titles = ["", "Reference", ...rows.map((row) => row.provider)];
  const nameColumn = () =>
    element("div", { className: "column" }, ...titles.map((title) => element("span", { title }, title)));
  new ResizeObserver(() => {
    const count = Math.round(lines.offsetHeight / lines.firstChild?.offsetHeight) || 0;
    names.replaceChildren(...Array.from({ length: count }, nameColumn));
  }).observe(lines);

  const dir = rightToLeft ? "rtl" : "ltr";
  return element("div", {}, element("div", { className: "alignment", dir }, names, lines), more);
}
