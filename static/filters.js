// The filter bar: times of day, and suggested values.

const bar = document.querySelector(".filter-bar");

bar.addEventListener("formdata", ({ formData }) => {
  for (const time of bar.querySelectorAll("[data-time-of]")) {
    const day = formData.get(time.dataset.timeOf);
    if (day && time.value) formData.set(time.dataset.timeOf, `${day}T${time.value}`);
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
  const [, tag, text] = value.match(/^([^:=]*)[:=](.*)$/) ?? [];
  if (tag === undefined) return (await valuesOf("tag", value.trim())).map((found) => `${found}:`);
  return (await valuesOf(`tag:${tag.trim()}`, text.trim())).map((found) => `${tag}:${found}`);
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
