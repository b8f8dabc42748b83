// A browser forgets the chosen file when its page reloads. This keeps it while the form asks about its columns.

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.id !== "upload") return;
  event.preventDefault();
  Object.assign(form.querySelector("button"), { disabled: true, textContent: "Reading the bill…" });
  const headers = { Prefer: "return=minimal" };
  const reply = await fetch(location.href, { method: "POST", body: new FormData(form), headers }).catch(() => null);
  if (reply?.status === 201) return location.assign(reply.headers.get("Location"));
  const asked = reply && new DOMParser().parseFromString(await reply.text(), "text/html").getElementById("upload");
  if (!asked) return form.submit(); // so that the browser shows what went wrong
  const { files } = form.elements.file;
  form.replaceWith(asked);
  asked.elements.file.files = files;
  asked.querySelector("[aria-invalid]")?.focus();
});
