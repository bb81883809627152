"use strict";
// From answers to YAML. `sheet` is made by answers.py; nothing here touches the page.

const KEPT = {
  never: "# never changed afterwards",
  kept: "# changed afterwards; the old value is kept",
  lost: "# overwritten afterwards",
};

function spelled(text) {
  if (/^[A-Za-z_][\w.-]*$/.test(text) && !/^(null|true|false|yes|no|on|off|y|n)$/i.test(text)) return text;
  const escaped = (sign) => "\\u" + sign.charCodeAt(0).toString(16).padStart(4, "0");
  return JSON.stringify(text).replace(/[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufeff\ufffe\uffff]/g, escaped);
}

// The `available_at` that an answer comes to, or what it still lacks.
function dated(answer, { saysLast }, stamps) {
  const { when, amount, unit, stamp, changed } = answer;
  // The stored value is the last one written. Only a stamp or a later date can say when that was.
  if (changed === "lost" && !(when ? when === "stamp" || when === "later" : saysLast)) return { value: "after" };
  if (when === "stamp") {
    const known = stamps ? stamps.includes(stamp) : stamp;
    return known ? { value: `{column: ${spelled(stamp)}}` } : { lacks: "Name a column that holds times." };
  }
  if (when !== "earlier" && when !== "later") return { value: when };
  if (when === "later" && !amount) return { value: "after" };
  if (!/^[1-9]\d{0,3}$/.test(amount)) return { lacks: "Give a whole number, from 1 to 9999." };
  return { value: (when === "later" ? "+" : "-") + amount + unit };
}

function keysOf(answer, question, stamps) {
  const keys = {};
  const { value } = dated(answer, question, stamps);
  if (value) keys.available_at = value;
  if (answer.owner?.trim()) keys.owner = spelled(answer.owner.trim());
  if (answer.drop) keys.role = "ignore";
  return keys;
}

// What to set on each name under `columns`. A question's answer is under "", and an exception's under "=NAME".
function editsOf(sheet, answers) {
  const edits = new Map();
  const pinned = [];
  const set = (name, file, keys, changed) => {
    if (!Object.keys(keys).length && !changed) return;
    edits.set(name, { file, keys, comment: KEPT[changed] });
  };
  for (const [index, given] of Object.entries(answers)) {
    const question = sheet.questions[index];
    const { columns, file, pattern, shared, pins } = question;
    const { changed } = given[""] ?? {};
    const all = Object.entries(keysOf(given[""] ?? {}, question, sheet.stamps));
    const onPattern = Object.fromEntries(all.filter(([key]) => shared.includes(key)));
    const onEach = Object.fromEntries(all.filter(([key]) => !shared.includes(key)));
    const patternDated = shared.includes("available_at");
    if (pattern !== null) set(pattern, file, onPattern, patternDated && changed);
    if (onPattern.available_at) pinned.push(...pins.map(([name, date]) => [name, file, date]));
    for (const name of columns) {
      if (!given["=" + name]) set(name, file, onEach, !patternDated && changed);
    }
    for (const [place, answer] of Object.entries(given).filter(([place]) => place)) {
      // An exception takes nothing from its group's answer but the owner.
      const apart = {};
      if (onPattern.available_at) apart.available_at = "unknown";
      if (onPattern.role) apart.role = "feature";
      if (onEach.owner) apart.owner = onEach.owner;
      set(place.slice(1), file, { ...apart, ...keysOf(answer, question, sheet.stamps) }, answer.changed);
    }
  }
  for (const [name, file, date] of pinned) {
    const edit = edits.get(name) ?? { file };
    edits.set(name, { ...edit, keys: { available_at: date, ...edit.keys } });
  }
  return edits;
}

// Each file's entries with the edits made. A name may stand in several files, which must not come to disagree.
function edited(sheet, edits) {
  const files = structuredClone(sheet.files);
  const byName = new Map();
  for (const entry of files.flatMap((file) => file.entries)) {
    byName.set(entry.name, [...(byName.get(entry.name) ?? []), entry]);
  }
  for (const [name, { file, keys, comment }] of edits) {
    const entries = byName.get(name) ?? [{ name, keys: {}, comments: [], above: [], isNew: true }];
    if (entries[0].isNew) files[file].entries.push(entries[0]);
    for (const [key, value] of Object.entries(keys)) {
      const stating = entries.filter((entry) => key in entry.keys);
      for (const entry of stating.length ? stating : [entries[0]]) {
        entry.keys[key] = value;
        entry.isEdited = true;
      }
    }
    if (comment) {
      const others = (text) => Object.values(KEPT).reduce((rest, ours) => rest.replace(ours, ""), text).trim();
      entries[0].comments = [...entries[0].comments.map(others).filter(Boolean), comment];
      entries[0].isEdited = true;
    }
  }
  return files.filter((file) => file.entries.some((entry) => entry.isEdited));
}

function entryLines(entry, indent) {
  if (entry.text && !entry.isEdited) return entry.text;
  const keys = Object.entries(entry.keys).map(([key, value]) => `${key}: ${value}`);
  return [[`${indent}${spelled(entry.name)}: {${keys.join(", ")}}`, ...entry.comments].join("  ")];
}

// For each file that the answers touch: what to do, and the text to do it with.
function pastes(sheet, answers, onlyChanges) {
  return edited(sheet, editsOf(sheet, answers)).map(({ name, lines, whole, head, indent, entries }) => {
    if (lines && (onlyChanges || !whole)) {
      const changes = entries.filter((entry) => entry.isEdited).flatMap((entry) => entryLines(entry, indent));
      const how = `Under columns in ${name}, replace the entries of these names, and add those that are new.`;
      return { name, how, text: changes.join("\n") + "\n" };
    }
    const block = [head, ...entries.flatMap((entry) => [...entry.above, ...entryLines(entry, indent)])];
    const how = lines
      ? `In ${name}, replace the whole columns block (lines ${lines[0]} to ${lines[1]}) with this.`
      : `Add this at the end of ${name}.`;
    return { name, how, text: block.join("\n") + "\n" };
  });
}
