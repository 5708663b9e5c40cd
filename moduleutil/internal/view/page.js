"use strict";
const byId = (id) => document.getElementById(id);
const controls = Object.fromEntries(["search", "place", "action", "target"].map((id) => [id, byId(id)]));
const { search, place, action, target } = controls;
const links = [...document.links];
const textOf = (element) => element.textContent.toLowerCase();
const tasks = [...document.querySelectorAll("section")].map((element) => ({
  element,
  text: [...element.querySelectorAll(".task")].map(textOf).join("\n"),
  blocks: [...element.querySelectorAll("details")].map((block) => ({
    block, heading: textOf(block.querySelector(".what")), body: textOf(block.lastChild),
  })),
}));
const blocks = tasks.flatMap((task) => task.blocks.map(({ block }) => block));
const total = (some) => some.reduce((sum, block) => sum + Number(block.dataset.count), 0);

function setClass(name, elements) {
  for (const element of document.querySelectorAll(`.${name}`)) element.classList.remove(name);
  for (const element of elements) element.classList.add(name);
}

// The search

// matches holds the lines and headings that have the text, and current the index of the one in view.
let matches = [];
let current = 0;
const openedBySearch = new Set();

function openForSearch(block) {
  if (!block.open) openedBySearch.add(block);
  block.open = true;
}

// A text that is nowhere as a whole is sought word by word, so that "production image" finds something.
function searchTerms() {
  const text = search.value.trim().toLowerCase();
  const isIn = (task) => task.text.includes(text) || task.blocks.some(({ heading, body }) => heading.includes(text) || body.includes(text));
  return text === "" ? [] : tasks.some(isIn) ? [text] : text.split(/\s+/);
}

// Each term must be in the heading of a block or of its task, or else in one line with all the other such terms.
function matchesIn(task, { block, heading, body }, terms) {
  const unnamed = terms.filter((term) => !heading.includes(term) && !task.text.includes(term));
  const isIn = (text) => (unnamed.length ? unnamed : terms).every((term) => text.includes(term));
  const lines = isIn(body) ? [...block.lastChild.children].filter((line) => isIn(textOf(line))) : [];
  return unnamed.length ? lines : [block.firstChild, ...lines];
}

function filter() {
  const terms = searchTerms();
  for (const block of openedBySearch) block.open = false;
  openedBySearch.clear();
  matches = [];
  const shown = [];
  for (const task of tasks) {
    const isTarget = ["", task.element.dataset.target].includes(target.value);
    const before = shown.length;
    for (const texts of task.blocks) {
      const { block } = texts;
      const isChosen = isTarget && ["", block.dataset.action].includes(action.value) &&
        (place.value === "" || place.value.split(" ").includes(block.dataset.place));
      const found = isChosen && terms.length ? matchesIn(task, texts, terms) : [];
      const isShown = terms.length ? found.length > 0 : isChosen;
      block.classList.toggle("filtered", !isShown);
      if (isShown) shown.push(block);
      for (const match of found) matches.push(match);
    }
    const isUnfiltered = Object.values(controls).every((control) => control.value === "");
    task.element.classList.toggle("filtered", shown.length === before && !isUnfiltered);
  }
  // A text that is found everywhere would open so much that a large plan stalls. Its matches open one by one.
  const isRare = matches.length <= 200;
  if (isRare) for (const match of matches) if (match.tagName !== "SUMMARY") openForSearch(match.closest("details"));
  setClass("found", isRare ? matches : []);
  byId("count").value = `${total(shown)} of ${total(blocks)} changes shown`;
  select(0);
}

function select(index) {
  current = (index + matches.length) % matches.length;
  const match = matches[current];
  setClass("current", match ? [match] : []);
  if (match && match.tagName !== "SUMMARY") openForSearch(match.closest("details"));
  byId("matches").value = match ? `match ${current + 1} of ${matches.length}` : search.value.trim() && "no match";
  byId("previous").disabled = byId("next").disabled = !match;
}

function showMatch(index) {
  select(index);
  // A heading sticks below the toolbar, so its block tells where it really is.
  const match = matches[current];
  if (match?.tagName === "SUMMARY") match.parentElement.scrollIntoView();
  else if (match) match.scrollIntoView({ block: "center" });
  else if (byId("changes").getBoundingClientRect().top < 0) byId("changes").scrollIntoView();
}

// The history. Each entry holds its filters, the blocks that are marked, and the link that the reader left it by.

// A choice is kept by its text, since a new plan in the same file may give its value to another place.
const settingOf = (control) => (control === search ? control.value : control.selectedOptions[0].text);
const valueFor = (control, setting) => (control === search ? setting : [...control.options].find(({ text }) => text === setting)?.value);
const settings = () => Object.fromEntries(Object.entries(controls).map(([id, control]) => [id, settingOf(control)]));
const remember = (more) => history.replaceState({ ...history.state, ...settings(), current, ...more }, "");

function mark(ids) {
  const marked = ids.map(byId).filter(Boolean);
  setClass("marked", marked);
  for (const element of marked) {
    const opened = element.tagName === "SECTION" ? element.querySelector("details") : element;
    if (opened?.tagName === "DETAILS") opened.open = true;
    openedBySearch.delete(opened);
  }
  return marked;
}

function follow(ids) {
  const marked = mark(ids);
  // A link must not lead to a change that the filters hide.
  if (marked.some((element) => element.closest(".filtered"))) {
    for (const control of Object.values(controls)) control.value = "";
    filter();
  }
  const focused = marked[0]?.querySelector("summary") ?? marked[0];
  if (focused?.tagName !== "SUMMARY") focused?.setAttribute("tabindex", "-1");
  focused?.focus({ preventScroll: true });
  marked[0]?.scrollIntoView();
  remember({ marked: ids });
}

function restore() {
  const state = history.state;
  for (const [id, control] of Object.entries(controls)) control.value = valueFor(control, state?.[id]) ?? "";
  filter();
  if (!state) return follow([location.hash.slice(1)]);
  select(state.current || 0);
  mark(state.marked ?? []);
  links[state.link]?.focus({ preventScroll: true });
}

for (const control of Object.values(controls)) {
  control.addEventListener(control === search ? "input" : "change", () => {
    filter();
    if (control === search) showMatch(0);
    remember({ link: null });
  });
}
links.forEach((link, index) => link.addEventListener("click", (event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  remember({ link: index });
  history.pushState(null, "", link.hash);
  follow(link.dataset.marks.split(" "));
}));
addEventListener("popstate", restore);

byId("previous").addEventListener("click", () => showMatch(current - 1));
byId("next").addEventListener("click", () => showMatch(current + 1));
search.addEventListener("keydown", (event) => {
  if (event.key === "Enter") showMatch(current + (event.shiftKey ? -1 : 1));
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search) return;
  event.preventDefault();
  search.focus();
});
// What the reader opens or closes stays so when the search changes.
byId("changes").addEventListener("click", (event) => openedBySearch.delete(event.target.closest("summary")?.parentElement));
for (const [id, open] of [["expand", true], ["collapse", false]]) {
  byId(id).addEventListener("click", () => {
    openedBySearch.clear();
    for (const block of blocks) block.open = open;
  });
}

// The style prints folded blocks too, but only in browsers that can style what is folded.
let openedForPrint = [];
addEventListener("beforeprint", () => {
  openedForPrint = [...document.querySelectorAll("details:not([open])")];
  for (const block of openedForPrint) block.open = true;
});
addEventListener("afterprint", () => {
  for (const block of openedForPrint) block.open = false;
});

byId("finder").hidden = byId("filters").hidden = false;
const measureToolbar = () => document.documentElement.style.setProperty("--toolbar", `${byId("finder").offsetHeight}px`);
new ResizeObserver(measureToolbar).observe(byId("finder"));
measureToolbar();
restore();
