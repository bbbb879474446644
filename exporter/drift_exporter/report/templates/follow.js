// A served page fetches itself again and again, and must never stay green when that fails.
const address = location.origin + location.pathname + location.search;
const isOpen = new Map();
let shown = "", answered = new Date(), timer;

function show(page) {
  for (const details of document.querySelectorAll("details")) {
    isOpen.set(details.dataset.key, details.open);
  }
  for (const details of page.querySelectorAll("details")) {
    details.open = isOpen.get(details.dataset.key) ?? details.open;
  }
  document.title = page.title;
  patch(document.body, page.body);
}

function lose(why) {
  const banner = document.getElementById("lost");
  const since = answered.toISOString().slice(0, 19).replace("T", " ");
  banner.textContent = `${why} What is below is from ${since} UTC, and may no longer be true.`;
  banner.hidden = false;
  document.title = "No answer · drift-exporter";
  document.querySelector("main").classList.add("lost");
  for (const badge of document.querySelectorAll(".badge")) {
    badge.querySelector(".state").lastChild.textContent = "Unknown";
  }
  shown = "";
}

async function follow() {
  try {
    const options = { cache: "no-store", headers: { "If-None-Match": shown }, signal: AbortSignal.timeout(10000) };
    const answer = await fetch(address, options);
    const tag = answer.headers.get("ETag");
    if (answer.ok && tag) show(new DOMParser().parseFromString(await answer.text(), "text/html"));
    if (answer.status === 304 || (answer.ok && tag)) [shown, answered] = [tag, new Date()];
    else if (answer.status === 404) lose("The exporter no longer has this page.");
    else lose(`The exporter does not answer with this page (status ${answer.status}).`);
  } catch {
    lose("The exporter is gone, or cannot be reached.");
  }
  clearTimeout(timer);
  timer = setTimeout(follow, 3000);
}

// Browsers slow the timers of a hidden tab.
document.addEventListener("visibilitychange", () => document.hidden || follow());
timer = setTimeout(follow, 3000);
