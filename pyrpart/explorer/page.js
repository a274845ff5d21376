// Shows what Python worked out. Nothing here compares a value with a cut, prunes, or formats a number.
// A node is addressed by its position in `nodes`. Text reaches the page only as text, never as markup.
"use strict";

const byId = (id) => document.getElementById(id);
const content = JSON.parse(byId("content").textContent);
const { nodes, conditions, variables, sizes } = content;

const state = {
  size: sizes.steps.length - 1,
  open: new Set(content.open),
  picked: 0,
  tab: "details",
  answers: [],
  variable: null,
};

const isSplit = (at) => nodes[at].children.length > 0 && nodes[at].splitFrom <= state.size;
const isOpen = (at) => isSplit(at) && state.open.has(at);
const pathTo = (at) => (at < 0 ? [] : [...pathTo(nodes[at].parent), at]);

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

function button(className, label, action) {
  const element = make("button", className, label);
  element.onclick = action;
  return element;
}

const wrapped = (tag, parts) => parts.map((part) => make(tag, "", part));
const fill = (id, ...children) => byId(id).replaceChildren(...children);
const showIf = (id, isShown) => (byId(id).hidden = !isShown);

// Names and values are set apart, so that right-to-left text cannot reorder the rest.
function predicate(index) {
  const [, , relation, value] = conditions[index];
  return make("span", "", relation && `${relation} `, make("bdi", "value", value));
}

function condition(index) {
  const [name, verb] = conditions[index];
  return make("span", "condition", make("bdi", "", name), ` ${verb} `, predicate(index));
}

function bar([start, end]) {
  const filled = make("i");
  filled.style.marginLeft = `${start}%`;
  filled.style.width = `${end - start}%`;
  return make("span", "bar", filled);
}

function chip(node) {
  const element = make("bdi", "chip", node.chip);
  element.title = node.chip;
  element.style.background = node.fill;
  element.style.color = node.ink;
  return element;
}

// The tree

// A node gets its element when it is first seen, so a large tree opens as fast as a small one.
const items = new Map();

function figures(node) {
  const cells = { number: node.number, rows: node.rows, predicted: chip(node), probability: node.probability };
  const filled = Object.entries(cells).filter(([, cell]) => cell);
  return make("span", "figures", ...filled.map(([name, cell]) => make("span", name, cell)), bar(node.bar));
}

function itemFor(at) {
  if (!items.has(at)) {
    const node = nodes[at];
    const toggle = make("span", "toggle");
    const branch = make("span", "branch", at ? condition(node.branch) : content.root);
    const row = make("div", "row", toggle, branch, figures(node));
    const item = make("li", "", row, make("ul"));
    branch.title = branch.textContent;
    row.id = `row-${node.number}`;
    item.role = "treeitem";
    item.setAttribute("aria-labelledby", row.id);
    item.lastChild.role = "group";
    item.dataset.node = node.number;
    row.onclick = (event) => {
      if (event.target === toggle && isSplit(at)) flip(at);
      else state.tab = "details";
      pick(at);
    };
    items.set(at, item);
  }
  return items.get(at);
}

function visible(at = 0) {
  return isOpen(at) ? [at, ...nodes[at].children.flatMap((child) => visible(child))] : [at];
}

function showTree(current) {
  const path = new Set(pathTo(current));
  const found = new Set(state.tab === "find" ? usesOf(state.variable, "split") : []);
  const holdsFound = new Set([...found].flatMap(pathTo));
  for (const at of visible()) {
    const item = itemFor(at);
    const group = item.lastChild;
    item.ariaExpanded = isSplit(at) ? isOpen(at) : null;
    item.ariaSelected = at === current;
    item.tabIndex = at === current ? 0 : -1;
    item.classList.toggle("on-path", path.has(at));
    item.classList.toggle("found", found.has(nodes[at].parent));
    item.classList.toggle("holds-found", holdsFound.has(at) && !isOpen(at));
    group.hidden = !isOpen(at);
    if (isOpen(at) && !group.firstChild) group.append(...nodes[at].children.map(itemFor));
  }
}

function flip(at) {
  if (isSplit(at) && !state.open.delete(at)) state.open.add(at);
}

// A smaller size or a closed node may hide the picked node. The last one in sight then stands for it.
const inSight = (at) => pathTo(at).find((each) => !isOpen(each)) ?? at;

function openDownTo(at) {
  for (const above of pathTo(nodes[at].parent)) state.open.add(above);
}

function reveal(at) {
  state.picked = at;
  openDownTo(at);
  show();
  // The start of the row comes last, since a deep tree's rows are wider than the screen.
  const row = itemFor(inSight(at)).firstChild;
  for (const part of [row, row.firstChild]) part.scrollIntoView({ block: "nearest" });
}

function pick(at) {
  reveal(at);
  itemFor(at).focus({ preventScroll: true });
}

byId("tree").onkeydown = (event) => {
  const at = inSight(state.picked);
  const order = visible();
  // Each gives the node to go to, or nothing to stay.
  const move = {
    ArrowDown: () => order[order.indexOf(at) + 1],
    ArrowUp: () => order[order.indexOf(at) - 1],
    ArrowRight: () => (isOpen(at) ? nodes[at].children[0] : flip(at)),
    ArrowLeft: () => (isOpen(at) ? flip(at) : Math.max(nodes[at].parent, 0)),
    Home: () => 0,
    End: () => order.at(-1),
    Enter: () => change({ tab: "details" }),
    " ": () => flip(at),
  }[event.key];
  if (!move || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  pick(move() ?? at);
};

byId("open-all").onclick = () => change({ open: new Set(nodes.keys()) });
byId("open-top").onclick = () => change({ open: new Set(content.open) });

// The picked node

const line = (head, ...cells) => make("tr", "", make("th", "", head), ...wrapped("td", cells));
const headings = (...cells) => make("thead", "", make("tr", "", ...wrapped("th", cells)));
const splitLines = (splits) => splits.map(([index, figure]) => line(condition(index), figure));

function showDetails(at) {
  const node = nodes[at];
  const facts = content.facts.map((label, row) => line(label, ...node.facts[row]));
  const classes = node.classes.map(([name, text, span]) => line(name, bar(span), text));
  byId("details").className = isSplit(at) ? "split" : "leaf";
  fill("number", node.number);
  fill("rule", ...wrapped("li", at ? node.rule.map(condition) : [content.root]));
  fill("prediction", node.prediction);
  fill("outcome", headings("", ...content.sources), make("tbody", "", ...facts));
  fill("outcome-note", node.note);
  fill("classes", ...classes);
  byId("classes").parentNode.hidden = !classes.length;
  if (!isSplit(at)) return;
  fill("split-note", node.splitNote);
  fill("competitors", ...splitLines(node.competitors));
  fill("surrogate-note", node.surrogateNote);
  fill("first-branch", condition(nodes[node.children[0]].branch));
  fill("surrogates", ...splitLines(node.surrogates));
  byId("surrogates").parentNode.hidden = !node.surrogates.length;
}

// The questions

// Replays the answers from the root, to the next question or to the end. An answer is 0 or 1 for a branch,
// "other" or "unknown". A variable that is not known is not asked for again.
function walk() {
  const unknown = new Set();
  const trail = [];
  let used = 0;
  let at = 0;
  while (isSplit(at)) {
    const node = nodes[at];
    let next = null;
    for (const question of node.questions) {
      if (unknown.has(question.variable)) continue;
      if (used === state.answers.length) return { at, trail, used, question };
      const answer = state.answers[used++];
      if (typeof answer === "number") {
        trail.push(condition(question.answers[answer]));
        next = node.children[answer];
        break;
      }
      if (answer === "unknown") unknown.add(question.variable);
      const name = make("bdi", "", question.words);
      trail.push(make("span", "", name, " – ", byId(answer).textContent.toLowerCase()));
    }
    if (next === null) {
      next = node.lastResort.child;
      const branch = next === null ? "" : condition(nodes[next].branch);
      trail.push(make("span", "soft", node.lastResort.words, branch));
    }
    if (next === null) break;
    at = next;
  }
  return { at, trail, used };
}

function setAnswers(answers) {
  state.answers = answers;
  reveal(walk().at);
  byId("questions").scrollTop = 0;
  byId("prompt").focus({ preventScroll: true });
}

const give = (answer) => () => setAnswers([...state.answers, answer]);

function showQuestions() {
  const { at, trail, question } = walk();
  showIf("asking", question);
  showIf("ended", !question);
  showIf("so-far", trail.length);
  fill("trail", ...wrapped("li", trail));
  if (question) {
    fill("asked", question.words);
    fill("answers", ...question.answers.map((index, side) => button("answer", predicate(index), give(side))));
    fill("question-note", question.note ?? "");
    showIf("stand-in", question !== nodes[at].questions[0]);
    showIf("other", question.hasOthers);
  } else {
    byId("ended").className = isSplit(at) ? "split" : "leaf";
    fill("end-number", nodes[at].number);
    fill("end-prediction", nodes[at].prediction);
  }
}

byId("other").onclick = give("other");
byId("unknown").onclick = give("unknown");
byId("back").onclick = () => setAnswers(state.answers.slice(0, walk().used - 1));
byId("restart").onclick = () => setAnswers([]);
byId("end-details").onclick = () => {
  state.tab = "details";
  reveal(walk().at);
  byId("details").focus();
};

// The variables

const usesOf = (variable, role) => variable?.[role].filter(isSplit) ?? [];
const uses = byId("uses");
const entries = new Map();

function entryFor(variable) {
  if (!entries.has(variable)) {
    const { words, name, importance } = variable;
    const label = make("span", "", make("bdi", "", words), " ", make("small", "soft", name));
    const entry = button("variable", label, () => {
      state.variable = state.variable === variable ? null : variable;
      const [first] = usesOf(state.variable, "split");
      if (first === undefined) return show();
      state.open.add(first);
      reveal(first);
    });
    entry.append(make("small", "soft", importance));
    entries.set(variable, entry);
  }
  return entries.get(variable);
}

function showVariables() {
  const sought = byId("search").value.trim().toLowerCase();
  const matches = ({ words, name }) => `${words} ${name}`.toLowerCase().includes(sought);
  if (!entries.size) fill("variables", ...variables.map(entryFor));
  for (const [variable, entry] of entries) {
    entry.hidden = !matches(variable);
    entry.ariaExpanded = variable === state.variable;
  }
  showIf("no-match", !variables.some(matches));
  uses.hidden = state.variable === null || !matches(state.variable);
  if (uses.hidden) return;
  entryFor(state.variable).after(uses);
  for (const role of ["split", "surrogate", "competitor"]) {
    const links = usesOf(state.variable, role).map((at) =>
      button("node", nodes[at].number, () => {
        state.open.add(at);
        if (role !== "split") state.tab = "details";
        pick(at);
      }),
    );
    fill(`as-${role}`, ...links);
    byId(`as-${role}`).parentNode.hidden = !links.length;
  }
  showIf("unused", !uses.querySelector("button"));
}

byId("search").oninput = showVariables;

// The sizes

function showSize() {
  const step = sizes.steps[state.size];
  byId("slider").value = state.size;
  byId("slider").ariaValueText = `${step.leaves}. ${step.error}`;
  byId("sizes").style.setProperty("--at", state.size / (sizes.steps.length - 1));
  fill("size-leaves", step.leaves);
  fill("size-error", step.error);
}

function setSize(size) {
  state.size = size;
  if (state.tab === "questions") reveal(walk().at);
  else show();
}

byId("slider").max = sizes.steps.length - 1;
byId("slider").oninput = (event) => setSize(event.target.valueAsNumber);
byId("choice").onclick = () => setSize(sizes.choice.step);

// The page

const panels = { details: showDetails, questions: showQuestions, find: showVariables };
const tabs = Object.keys(panels);

function show() {
  const current = inSight(state.picked);
  for (const name of tabs) {
    showIf(name, name === state.tab);
    byId(`${name}-tab`).ariaSelected = name === state.tab;
    byId(`${name}-tab`).tabIndex = name === state.tab ? 0 : -1;
  }
  showSize();
  showTree(current);
  panels[state.tab](current);
}

function change(parts) {
  Object.assign(state, parts);
  show();
}

function turnTo(tab) {
  change({ tab });
  if (tab === "questions") reveal(walk().at);
  byId(`${tab}-tab`).focus();
}

tabs.forEach((name, place) => {
  byId(`${name}-tab`).onclick = () => turnTo(name);
  byId(`${name}-tab`).onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) turnTo(tabs.at((place + step) % tabs.length));
  };
});

fill("chip-heading", content.chipHeading);
fill("event", content.event ?? "");
showIf("probability-heading", content.event);
showIf("bar-heading", !content.event);
byId("outline").style.setProperty("--chip", `${content.chipLength}ch`);
byId("outline").style.setProperty("--rows", `${nodes[0].rows.length}ch`);
byId("tree").append(itemFor(0));
fill("about", content.about);
fill("size-note", sizes.note);
fill("choice", sizes.choice?.words ?? "");
showIf("choice", sizes.choice);
showIf("slider", sizes.steps.length > 1);
show();
