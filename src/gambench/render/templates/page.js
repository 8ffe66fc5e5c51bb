"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const views = all(".view");

function showView() {
  const target = document.getElementById(location.hash.slice(1));
  const current = target?.closest(".view") ?? views[0];
  for (const view of views) view.hidden = view !== current;
  for (const link of all("nav a")) link.setAttribute("aria-current", link.hash === `#${current.id}`);
  if (target?.matches(".card[hidden]")) {
    current.querySelector("input").value = "";
    filterTerms(current);
  }
  if (target && target !== current) target.scrollIntoView();
  else scrollTo(0, 0);
}

function filterTerms(view) {
  const words = view.querySelector("input").value.toLowerCase().split(/\s+/);
  const cards = all(".card", view);
  for (const card of cards) {
    card.hidden = !words.every((word) => card.dataset.name.toLowerCase().includes(word));
  }
  const shown = cards.filter((card) => !card.hidden).length;
  view.querySelector("output").textContent = `${shown} of ${cards.length} terms`;
}

function sortTerms(view, order) {
  const byName = new Intl.Collator(undefined, { numeric: true }).compare;
  const compare = (a, b) => (order === "name" ? byName(a.name, b.name) : a.rank - b.rank);
  for (const grid of all(".cards", view)) {
    grid.append(...[...grid.children].sort((a, b) => compare(a.dataset, b.dataset)));
  }
}

function showModels(isShown) {
  const buttons = all("[data-model]");
  const shown = buttons.map((button) => isShown(button.dataset.model));
  buttons.forEach((button, position) => {
    button.setAttribute("aria-pressed", shown[position]);
    document.body.classList.toggle(`hide-${button.dataset.model}`, !shown[position]);
  });
}

for (const view of views.filter((view) => view.querySelector("input"))) {
  filterTerms(view);
  view.querySelector(".controls").addEventListener("input", ({ target }) => {
    if (target.name === "order") sortTerms(view, target.value);
    else if (target.name === "output") {
      for (const chart of all("[data-output]", view)) chart.hidden = chart.dataset.output !== target.value;
    } else filterTerms(view);
    if (target.name !== "output") view.querySelector(".terms").scrollIntoView();
  });
}

for (const button of all("[data-model]")) {
  const { model } = button.dataset;
  const view = button.closest(".view");
  const isShown = (name) => !document.body.classList.contains(`hide-${name}`);
  button.addEventListener("click", () => {
    showModels((name) => isShown(name) !== (name === model));
    delete view.dataset.focus;
  });
  button.addEventListener("dblclick", () => showModels((name) => name === model));
  button.addEventListener("pointerenter", () => isShown(model) && (view.dataset.focus = model));
  button.addEventListener("pointerleave", () => delete view.dataset.focus);
}
for (const button of all("[name=all]")) button.addEventListener("click", () => showModels(() => true));
for (const button of all(".zoom")) {
  button.addEventListener("click", () => {
    button.closest(".card").classList.toggle("large");
    button.scrollIntoView({ block: "nearest" });
  });
}

// Tooltips are made on demand, as there are thousands of curves.
addEventListener("pointerover", ({ target }) => {
  const curve = target.closest?.(".with-models svg .model");
  if (!curve || curve.querySelector("title")) return;
  const title = document.createElementNS(curve.namespaceURI, "title");
  title.textContent = document.querySelector(`[data-model=${curve.classList[1]}]`).textContent;
  curve.prepend(title);
});

addEventListener("hashchange", showView);
// A link to the present address fires no event, yet should still bring back a filtered-out term.
addEventListener("click", ({ target }) => target.hash === location.hash && showView());
showView();
