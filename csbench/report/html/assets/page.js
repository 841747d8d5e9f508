// The theme, links to clips, and when charts are drawn.

const PRINTED_WIDTH = 660;
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const themeName = () => document.documentElement.dataset.theme ?? (prefersDark.matches ? "dark" : "light");
const figures = [...document.querySelectorAll("figure")];

// A chart is drawn when it nears the screen: a suite of conditions has dozens.
const nearing = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      nearing.unobserve(target);
      setTimeout(() => drawChart(target, themeName())); // one at a time, so that a click gets in
    }
  },
  { rootMargin: "300px" },
);

function redraw() {
  byId("theme").textContent = themeName() === "dark" ? "Light" : "Dark";
  if (window.Plotly) figures.forEach((figure) => nearing.observe(figure));
}

function showClip(hash) {
  if (!hash.startsWith("#clip=")) return;
  const id = new URLSearchParams(hash.slice(1)).get("clip");
  openClip(id, filters?.condition.value, matches.map((clip) => clip.id));
}

byId("theme").onclick = () => {
  document.documentElement.dataset.theme = themeName() === "dark" ? "light" : "dark";
  redraw();
};
prefersDark.onchange = redraw;
let drawnWidth = innerWidth;
addEventListener("resize", () => {
  if (drawnWidth !== innerWidth) redraw();
  drawnWidth = innerWidth;
});
addEventListener("beforeprint", () => figures.forEach((figure) => drawChart(figure, "light", PRINTED_WIDTH)));
addEventListener("afterprint", redraw);
addEventListener("hashchange", () => showClip(location.hash));
document.querySelector("main").onclick = (event) => {
  const link = event.target.closest("a[href^='#clip=']");
  if (!link) return;
  event.preventDefault();
  showClip(link.hash);
};
for (const figure of figures) figure.querySelector("button").onclick = () => saveChart(figure);

// The chart library and any audio come after this script, so that the text shows first.
addEventListener("DOMContentLoaded", () => {
  redraw();
  showClip(location.hash);
});
