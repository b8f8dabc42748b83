// A browser forgets the chosen file when its page reloads. This keeps it through the form's questions and its preview.

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.id !== "upload") return;
  event.preventDefault();
  const body = new FormData(form, event.submitter);
  for (const button of form.querySelectorAll("button")) button.disabled = true;
  event.submitter.textContent = form.dataset.busy;
  const headers = { Prefer: "return=minimal" };
  const reply = await fetch(location.href, { method: "POST", body, headers }).catch(() => null);
  if (reply?.status === 201) return location.assign(reply.headers.get("Location"));
  const next = reply && new DOMParser().parseFromString(await reply.text(), "text/html").getElementById("upload");
  if (!next) return form.submit(); // so that the browser shows what went wrong
  next.querySelector("noscript")?.remove();
  const { files } = form.elements.file;
  form.replaceWith(next);
  next.elements.file.files = files;
  fitTables();
  next.querySelector("[aria-invalid], #preview")?.focus();
});

// A preview is of the answers that were given then, and those answers were about that file.
document.addEventListener("input", ({ target }) => {
  const { form } = target;
  if (form?.id !== "upload") return;
  form.querySelector("#preview")?.remove();
  form.querySelector("#about").hidden = false;
  form.querySelector("button").classList.add("primary");
  if (target.name !== "file" || !("answered" in form.dataset)) return;
  for (const field of form.querySelectorAll(".field :is(input, select)")) {
    if (!["file", "project", "provider"].includes(field.name)) field.value = "";
  }
  for (const error of form.querySelectorAll(".error")) error.remove();
});
