// The Connect page: one route at a time, and a watch for the first request.

function showRoute() {
  const links = [...document.querySelectorAll("[data-routes] a")];
  const current = links.find((link) => link.hash === location.hash) ?? links[0];
  for (const link of links) {
    link.ariaCurrent = link === current ? "true" : null;
    document.querySelector(`[data-route="${link.hash.slice(1)}"]`).hidden = link !== current;
  }
}

async function watch(status) {
  const reply = document.hidden ? null : await fetch(status.dataset.watch, { redirect: "manual" }).catch(() => null);
  if (reply?.status === 200) status.innerHTML = await reply.text();
  else setTimeout(watch, 1000, status);
}

addEventListener("hashchange", showRoute);
showRoute();
watch(document.querySelector("[data-watch]"));
history.replaceState(null, ""); // so that reloading does not make another key
