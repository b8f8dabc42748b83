// The filter bar: times of day, and suggested values.

const bar = document.querySelector(".filter-bar");
const tagNames = new Set(); // those that the server has suggested

// "name:value" as its two parts. A name may hold ":" or "=" itself, so the longest known one comes first.
function splitTag(text) {
  const known = [...tagNames].filter((name) => text.startsWith(`${name}:`)).sort((a, b) => b.length - a.length)[0];
  if (known !== undefined) return [known, text.slice(known.length + 1)];
  return text.match(/^([^:=]*)[:=](.*)$/)?.slice(1) ?? [];
}

bar.addEventListener("formdata", ({ formData }) => {
  for (const time of bar.querySelectorAll("[data-time-of]")) {
    const day = formData.get(time.dataset.timeOf);
    if (day && time.value) formData.set(time.dataset.timeOf, `${day}T${time.value}`);
  }
  const [tag, value] = splitTag(bar.querySelector("[data-suggest][name=tag]").value);
  if (value && /[:=]/.test(tag)) {
    formData.delete("tag");
    formData.append(`tag:${tag}`, value);
  }
  // A newly chosen range takes the place of "30 days" or a month.
  const ends = [bar.elements.since, bar.elements.until];
  if (ends.some((input) => input.value && input.value !== input.defaultValue)) {
    for (const field of bar.querySelectorAll("[data-period]")) formData.delete(field.name);
  }
});

// The values that the page's other filters leave, so that a suggestion is never a dead end.
async function valuesOf(dimension, containing) {
  const query = new URLSearchParams({ dimension, containing });
  for (const { name, value } of bar.querySelectorAll("[data-narrows]")) {
    if (name !== dimension) query.append(name, value);
  }
  const response = await fetch(`${bar.dataset.values}?${query}`);
  return response.ok ? (await response.json()).results : [];
}

async function suggestionsFor({ name, value }) {
  if (name === "without") {
    const tags = await valuesOf("tag", value.replace(/^tag:/, "").trim());
    return ["user", "session_id", "model", ...tags.map((tag) => `tag:${tag}`)];
  }
  if (name !== "tag") return valuesOf(name, value.trim());
  const names = await valuesOf("tag", value.split(/[:=]/)[0].trim());
  for (const found of names) tagNames.add(found);
  const [tag, text] = splitTag(value);
  const values = tag === undefined ? [] : await valuesOf(`tag:${tag.trim()}`, text.trim());
  return values.length ? values.map((found) => `${tag}:${found}`) : names.map((found) => `${found}:`);
}

for (const input of bar.querySelectorAll("[data-suggest]")) {
  const list = Object.assign(document.createElement("datalist"), { id: `${input.name}-values` });
  bar.append(list);
  input.setAttribute("list", list.id);
  let timer;
  const suggest = async () => {
    const asked = input.value;
    const values = await suggestionsFor(input);
    if (asked === input.value) list.replaceChildren(...values.map((value) => new Option("", value)));
  };
  input.addEventListener("focus", suggest);
  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(suggest, 150);
  });
}
