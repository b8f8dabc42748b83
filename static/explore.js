// Explore's controls apply at once, and keep the focus across the page that follows.

const question = document.querySelector(".question");
const FOCUSED = "explore-focus";
let isTyping = false;

// On a closed list, each arrow key or letter is a change. Those wait for Enter or Apply.
for (const type of ["keydown", "keypress"]) {
  question.addEventListener(type, (event) => {
    if (!event.target.matches("select")) return;
    if (event.key === "Enter" && question.classList.contains("changed")) {
      event.preventDefault();
      question.requestSubmit();
    }
    isTyping = true;
    setTimeout(() => (isTyping = false));
  });
}
question.addEventListener("change", () => (isTyping ? question.classList.add("changed") : question.requestSubmit()));
question.addEventListener("reset", () => question.classList.remove("changed"));
question.addEventListener("submit", () => sessionStorage.setItem(FOCUSED, document.activeElement.id));

document.getElementById(sessionStorage.getItem(FOCUSED))?.focus({ preventScroll: true });
sessionStorage.removeItem(FOCUSED);

document.getElementById("choose-range").addEventListener("click", () => {
  const since = document.querySelector('.filter-bar [name="since"]');
  since.closest("details").open = true;
  since.focus();
});

// The saved views close as a menu does.
const saved = document.querySelector(".saved");
document.addEventListener("click", ({ target }) => {
  if (!saved.contains(target)) saved.open = false;
});
saved.addEventListener("keydown", ({ key }) => {
  if (key !== "Escape") return;
  saved.open = false;
  saved.querySelector("summary").focus();
});
