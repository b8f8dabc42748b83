// Small conveniences. Every page can be read without them.

// <form data-submit-on-change> is sent once a choice is made. On a closed list each arrow key or letter is a change,
// so those wait for Enter, or for the focus to move on.
for (const form of document.querySelectorAll("[data-submit-on-change]")) {
  let isKeyDown = false;
  let isWaiting = false;
  for (const type of ["keydown", "keypress"]) {
    form.addEventListener(type, (event) => {
      if (event.key === "Enter" && isWaiting) {
        event.preventDefault();
        form.requestSubmit();
      }
      isKeyDown = event.target.matches("select") && event.key !== "Enter";
      setTimeout(() => (isKeyDown = false));
    });
  }
  form.addEventListener("change", () => (isKeyDown ? (isWaiting = true) : form.requestSubmit()));
  form.addEventListener("focusout", () => isWaiting && form.requestSubmit());
  form.addEventListener("submit", () => (isWaiting = false));
}

// Keeps a filter's URL short enough to share.
document.addEventListener("formdata", ({ target, formData }) => {
  if (!target.matches("[data-drop-empty]")) return;
  for (const name of new Set(formData.keys())) {
    const values = formData.getAll(name).filter((value) => value !== "");
    formData.delete(name);
    for (const value of values) formData.append(name, value);
  }
});

// After Back, a browser restores what was typed or chosen since, which is not what the page's figures are for.
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted && performance.getEntriesByType("navigation")[0]?.type !== "back_forward") return;
  setTimeout(() => {
    for (const form of document.querySelectorAll("form:not([method=post])")) form.reset();
  });
});

// <button data-copy="ID"> copies that element's text.
document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copy]");
  if (!button) return;
  const source = document.getElementById(button.dataset.copy);
  const label = (button.dataset.label ??= button.textContent);
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(source.textContent);
  } else {
    // Browsers offer the clipboard only over HTTPS and on localhost.
    getSelection().selectAllChildren(source);
    document.execCommand("copy");
  }
  button.textContent = document.body.dataset.copied;
  setTimeout(() => (button.textContent = label), 1500);
});

// <button data-confirm="QUESTION"> asks first.
document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-print]")) print();
});

// A double click sends a form once.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form[method=post] button")) event.preventDefault();
});

// On a small screen, a table that is wider than its .sheet or .scroll is stacked (see tokenbook.css).
// A row's title is its first cell, or the one under <th class="title">. Beside it goes the one under <th class="money">.
// The other cells follow, each after its heading, unless that is <th class="obvious">.
function placeCells(table) {
  const headings = [...(table.tHead?.rows[0].cells ?? [])].flatMap((cell) => Array(cell.colSpan).fill(cell));
  const titleColumn = Math.max(headings.findIndex((heading) => heading.matches(".title")), 0);
  headings[titleColumn]?.setAttribute("data-place", "title");
  headings.find((heading) => heading.matches(".money"))?.setAttribute("data-place", "money");
  for (const row of table.querySelectorAll(":scope > :is(tbody, tfoot) > tr")) {
    let column = 0;
    for (const cell of row.cells) {
      const heading = headings[column];
      if (!cell.textContent.trim() && !cell.querySelector("input, button, select")) cell.dataset.place = "none";
      else if (column <= titleColumn && titleColumn < column + cell.colSpan) cell.dataset.place = "title";
      else if (heading?.matches(".money")) cell.dataset.place = "money";
      else if (heading && cell.colSpan === 1 && !heading.matches(".obvious")) cell.dataset.heading = heading.textContent.trim();
      column += cell.colSpan;
    }
  }
}

function fitTable(table) {
  const box = table.parentElement;
  table.classList.remove("stacked");
  if (!matchMedia("(max-width: 60rem)").matches || box.scrollWidth <= box.clientWidth) return;
  placeCells(table);
  table.classList.add("stacked");
}

function fitTables() {
  for (const table of document.querySelectorAll(":is(.sheet, .scroll) > table")) fitTable(table);
}

let fittedWidth = innerWidth;
addEventListener("resize", () => {
  // A phone also resizes as its address bar slides away.
  if (innerWidth !== fittedWidth) fitTables();
  fittedWidth = innerWidth;
});
document.addEventListener("toggle", fitTables, { capture: true });
fitTables();
