"use strict";
const [search, action, target, count] = ["search", "action", "target", "count"].map((id) => document.getElementById(id));
const changes = [...document.querySelectorAll("details")];
const texts = changes.map((change) => change.textContent.toLowerCase());

function filter() {
  const wanted = search.value.trim().toLowerCase();
  for (const line of document.querySelectorAll(".found")) line.classList.remove("found");
  changes.forEach((change, at) => {
    const task = change.parentElement;
    const isFound = texts[at].includes(wanted) || task.firstChild.textContent.toLowerCase().includes(wanted);
    change.hidden = !isFound || (action.value !== "" && change.dataset.action !== action.value) ||
      (target.value !== "" && task.dataset.target !== target.value);
    // A letter or two is found everywhere, and opening everything would stall a large plan.
    if (change.hidden || wanted.length < 3) return;
    for (const line of change.lastChild.children) {
      if (!line.textContent.toLowerCase().includes(wanted)) continue;
      line.classList.add("found");
      change.open = true;
    }
  });
  for (const task of document.querySelectorAll("section")) task.hidden = !task.querySelector("details:not([hidden])");
  count.value = `${changes.filter((change) => !change.hidden).length} of ${changes.length} shown`;
}

for (const control of [search, action, target]) control.addEventListener("input", filter);
for (const [id, open] of [["expand", true], ["collapse", false]]) {
  document.getElementById(id).addEventListener("click", () => changes.forEach((change) => { change.open = open; }));
}
// A link to a task must not lead to one that the filters hide.
for (const link of document.links) {
  link.addEventListener("click", () => { search.value = action.value = target.value = ""; filter(); });
}
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search) return;
  event.preventDefault();
  search.focus();
});
document.getElementById("controls").hidden = false;
filter();
