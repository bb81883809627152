// The page's behaviour: a form beside each question, the filters, and the YAML at the foot.

const byId = (id) => document.getElementById(id);
const copyOf = (id) => byId(id).content.firstElementChild.cloneNode(true);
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
    if (field.name in answer) field[field.type === "checkbox" ? "checked" : "value"] = answer[field.name];
  }
  reflect(form, answer);
}

function answerIn(form) {
  const fields = [...form.querySelectorAll("[name]")];
  return Object.fromEntries(fields.map((field) => [field.name, field.type === "checkbox" ? field.checked : field.value]));
}

function reflect(form, answer) {
  const { value, lacks } = dated(answer, sheet.stamps);
  const late = /^(\+|after$)/.test(value) && !answer.drop;
  const remark = late ? "That is too late for the model: leave it out, or have it rebuilt." : "";
  const unasked = value && value !== "unknown" && !answer.changed && !answer.drop ? "And is it changed afterwards?" : "";
  form.dataset.when = answer.when ?? "";
  form.querySelector("output").textContent = lacks || remark || unasked;
}

function record(form) {
  const { index, place } = form.dataset;
  const answer = answerIn(form);
  (answers[index] ??= {})[place] = answer;
  reflect(form, answer);
  refresh();
}

function showException(chip, index, place, shown) {
  chip.setAttribute("aria-pressed", shown);
  if (!shown) return cards[index].querySelector(`[data-place="${place}"]`).parentElement.remove();
  const row = copyOf("exception");
  row.querySelector("code").textContent = chip.textContent;
  cards[index].append(row);
  return addForm(row, index, place, chip.textContent);
}

function toggleException(chip) {
  const index = cards.indexOf(chip.closest(".question"));
  const place = [...chip.parentElement.children].indexOf(chip);
  const form = showException(chip, index, place, chip.getAttribute("aria-pressed") !== "true");
  if (form) {
    form.querySelector("select").focus();
    return record(form);
  }
  delete answers[index][place];
  refresh();
}

function repeatPrevious(form) {
  const forms = [...document.querySelectorAll(".question:not([hidden]) .form")];
  const previous = forms[forms.indexOf(form) - 1];
  if (!previous) return;
  fill(form, answerIn(previous));
  record(form);
}

function isAnswered(index) {
  const answer = answers[index]?.[""];
  return Boolean(answer && (answer.drop || answer.changed || dated(answer, sheet.stamps).value));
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
  const tests = { "": () => true, open: (card) => "open" in card.dataset, unanswered: (_, index) => !isAnswered(index) };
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
  if (target.closest(".form")) record(target.closest(".form"));
  else if (target.closest(".filters")) filter();
  else refresh();
});
document.addEventListener("click", ({ target }) => {
  if (target.matches(".chips button")) toggleException(target);
  else if (target.matches(".same")) repeatPrevious(target.closest(".form"));
  else if (target.matches(".copy")) copy(target);
});
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, textarea")) {
    event.preventDefault();
    byId("search").focus();
  } else if (event.key === "Enter" && event.target.matches("input")) {
    event.preventDefault();
    const shown = cards.filter((card) => !card.hidden);
    shown[shown.indexOf(event.target.closest(".question")) + 1]?.querySelector("select").focus();
  }
});

cards.forEach((card, index) => {
  addForm(card, index, "", card.querySelector("h3").textContent);
  const chips = card.querySelectorAll(".chips button");
  for (const place of Object.keys(answers[index] ?? {}).filter(Boolean)) showException(chips[place], index, place, true);
});
refresh();
filter();
