// The page's behaviour: a form beside each question, the filters, and the YAML at the foot.

const byId = (id) => document.getElementById(id);
const copyOf = (id) => byId(id).content.firstElementChild.cloneNode(true);
const holder = (field) => (field.type === "checkbox" ? "checked" : "value");
const indexOf = (element) => cards.indexOf(element.closest(".question"));
const sheet = JSON.parse(byId("answers").dataset.sheet);
const cards = [...document.querySelectorAll(".question")];
const storageKey = "datalint " + byId("answers").dataset.key;
const answers = stored((storage) => JSON.parse(storage.getItem(storageKey))) ?? {};
const searchable = cards.map((card, index) =>
  [card.querySelector(".about").textContent, ...sheet.questions[index].columns].join("\n").toLowerCase(),
);

// Some browsers refuse storage to local files. Answers then last until the page is closed.
function stored(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function addForm(parent, index, place, title) {
  const form = copyOf("form");
  Object.assign(form.dataset, { index, place });
  form.setAttribute("aria-label", `Answer for ${title}`);
  if (answers[index]?.[place]) fill(form, answers[index][place]);
  parent.append(form);
  return form;
}

function fill(form, answer) {
  for (const field of form.querySelectorAll("[name]")) {
    if (field.name in answer) field[holder(field)] = answer[field.name];
  }
  reflect(form, answer);
}

function answerIn(form) {
  const fields = [...form.querySelectorAll("[name]")];
  return Object.fromEntries(fields.map((field) => [field.name, field[holder(field)]]));
}

function reflect(form, answer) {
  const { value, lacks } = dated(answer, sheet.questions[form.dataset.index], sheet.stamps);
  const late = /^(\+|after$)/.test(value) && !answer.drop;
  const remark = late ? "That is too late for the model: leave it out, or have it rebuilt." : "";
  const unasked = value && value !== "unknown" && !answer.changed && !answer.drop;
  form.dataset.when = answer.when ?? "";
  form.querySelector("output").textContent = lacks || remark || (unasked ? "And is it changed afterwards?" : "");
}

function record(form) {
  const { index, place } = form.dataset;
  const answer = answerIn(form);
  (answers[index] ??= {})[place] = answer;
  reflect(form, answer);
}

function chipOf(index, name) {
  return cards[index].querySelector(".chips")?.children[sheet.questions[index].columns.indexOf(name)];
}

function addException(index, name) {
  const [row, chip] = [copyOf("exception"), chipOf(index, name)];
  chip?.setAttribute("aria-pressed", true);
  row.querySelector("code").textContent = chip?.textContent ?? name;
  cards[index].append(row);
  return addForm(row, index, "=" + name, row.querySelector("code").textContent);
}

function toggleException(index, name) {
  const shown = [...cards[index].querySelectorAll(".form")].find((form) => form.dataset.place === "=" + name);
  if (shown) {
    chipOf(index, name)?.setAttribute("aria-pressed", false);
    shown.parentElement.remove();
    delete answers[index]["=" + name];
    return refresh();
  }
  const form = addException(index, name);
  form.querySelector("select").focus();
  record(form);
  refresh();
}

function typedException(index, box) {
  const pieces = sheet.questions[index].pattern.split("*").map((piece) => piece.replace(/\W/g, "\\$&"));
  const fits = box.value && new RegExp(`^${pieces.join(".*")}$`).test(box.value);
  box.setCustomValidity(fits ? "" : "That name does not match the pattern.");
  if (!box.reportValidity()) return;
  toggleException(index, box.value);
  box.value = "";
}

function repeatPrevious(form) {
  const forms = [...document.querySelectorAll(".question:not([hidden]) .form")];
  const previous = forms[forms.indexOf(form) - 1];
  if (!previous) return;
  fill(form, answerIn(previous));
  record(form);
  refresh();
}

function repeatBelow(index) {
  const answer = answerIn(cards[index].querySelector(".form"));
  cards.forEach((card, at) => {
    const isBelow = at > index && card.parentElement === cards[index].parentElement;
    if (!isBelow || card.hidden || !("routine" in card.dataset) || isAnswered(at)) return;
    fill(card.querySelector(".form"), answer);
    record(card.querySelector(".form"));
  });
  refresh();
}

function isAnswered(index) {
  const answer = answers[index]?.[""];
  if (!answer) return false;
  return Boolean(answer.drop || answer.changed || dated(answer, sheet.questions[index], sheet.stamps).value);
}

function refresh() {
  stored((storage) => storage.setItem(storageKey, JSON.stringify(answers)));
  for (const index of Object.keys(answers)) cards[index].classList.toggle("answered", isAnswered(index));
  const boxes = pastes(sheet, answers, byId("only-changes").checked).map(({ name, how, text }) => {
    const box = copyOf("paste");
    box.querySelector("p").textContent = how;
    Object.assign(box.querySelector("textarea"), { value: text, rows: Math.min(text.split("\n").length, 18) });
    box.querySelector("textarea").setAttribute("aria-label", `YAML for ${name}`);
    return box;
  });
  byId("pastes").replaceChildren(...boxes);
  byId("progress").textContent = `YAML (${Object.keys(answers).filter(isAnswered).length} answered)`;
}

function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const [status, owner] = [byId("status").value, byId("owner")?.value];
  const fits = (text) => words.every((word) => text.includes(word));
  const tests = { "": () => true, open: (card) => "open" in card.dataset, unanswered: (_, at) => !isAnswered(at) };
  const hasStatus = tests[status] ?? ((card) => card.dataset.status === status);
  cards.forEach((card, index) => {
    card.hidden = !(fits(searchable[index]) && hasStatus(card, index) && (!owner || card.parentElement.id === owner));
  });
  for (const chip of document.querySelectorAll(".chips button")) {
    const found = words.length > 0 && fits(chip.textContent.toLowerCase());
    chip.classList.toggle("found", found);
    if (found) chip.closest("details").open = true;
  }
  for (const agenda of document.querySelectorAll(".agenda")) {
    agenda.hidden = Boolean(words.length || status || owner) && !agenda.querySelector(".question:not([hidden])");
  }
  byId("count").textContent = `${cards.filter((card) => !card.hidden).length} of ${cards.length} shown`;
}

async function copy(button) {
  const box = button.closest(".paste").querySelector("textarea");
  box.select();
  try {
    await navigator.clipboard.writeText(box.value);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Selected: press Ctrl+C";
    box.focus();
  }
}

document.addEventListener("input", ({ target }) => {
  if (target.closest(".filters")) return filter();
  if (target.closest(".form")) record(target.closest(".form"));
  refresh();
});
document.addEventListener("click", ({ target }) => {
  const index = indexOf(target);
  if (target.matches(".chips button")) {
    toggleException(index, sheet.questions[index].columns[[...target.parentElement.children].indexOf(target)]);
  } else if (target.matches(".undo")) {
    toggleException(index, target.closest(".exception").lastChild.dataset.place.slice(1));
  } else if (target.matches(".same")) repeatPrevious(target.closest(".form"));
  else if (target.matches(".rest")) repeatBelow(index);
  else if (target.matches(".copy")) copy(target);
});
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, textarea")) {
    event.preventDefault();
    byId("search").focus();
  } else if (event.key === "Enter" && event.target.matches("input")) {
    event.preventDefault();
    if (event.target.matches(".differs")) return typedException(indexOf(event.target), event.target);
    const shown = cards.filter((card) => !card.hidden);
    shown[shown.indexOf(event.target.closest(".question")) + 1]?.querySelector("select").focus();
  }
});

cards.forEach((card, index) => {
  const form = addForm(card, index, "", card.querySelector("h3").textContent);
  const { columns, shared } = sheet.questions[index];
  // On a pattern whose columns are not known, these would also reach the entries that it overlaps.
  if (!columns.length) {
    form.querySelector("[name=drop]").disabled = !shared.includes("role");
    form.querySelector("[name=owner]").disabled = !shared.includes("owner");
  }
  for (const place of Object.keys(answers[index] ?? {}).filter(Boolean)) addException(index, place.slice(1));
});
refresh();
filter();
