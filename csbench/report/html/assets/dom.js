// The scripts are joined into one, in the order that page.py lists them.

const data = JSON.parse(document.getElementById("clip-data").textContent);
const providers = [...new Set(data.systems.map(([provider]) => provider))];
const byId = (id) => document.getElementById(id);

/** Children that are strings become text, never markup. */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child != null));
  return made;
}
