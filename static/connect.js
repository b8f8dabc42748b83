// The Connect page: one route at a time, commands that follow the selector, and a watch for a new key's first call.

function showRoute() {
  const links = [...document.querySelectorAll("[data-routes] a")];
  const current = links.find((link) => link.hash === location.hash) ?? links[0];
  for (const link of links) {
    link.ariaCurrent = link === current ? "true" : null;
    document.querySelector(`[data-route="${link.hash.slice(1)}"]`).hidden = link !== current;
  }
}

function nameProject() {
  const chosen = document.querySelector("#key-project option:checked");
  if (!chosen) return;
  for (const place of document.querySelectorAll("[data-project]")) place.textContent = chosen.dataset.argument;
}

async function watch(status) {
  const reply = document.hidden ? null : await fetch(status.dataset.watch, { redirect: "manual" }).catch(() => null);
  if (reply?.status === 200) status.innerHTML = await reply.text();
  else setTimeout(watch, 1000, status);
}

addEventListener("hashchange", showRoute);
addEventListener("change", nameProject);
addEventListener("pageshow", nameProject); // a browser restores the selector when the user comes back
showRoute();
document.querySelectorAll("[data-watch]").forEach(watch);
history.replaceState(null, ""); // so that reloading does not make another key
