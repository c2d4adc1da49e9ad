// Requests to the room, and the stream of its events.

const BASE = new URL("../", import.meta.url).href;

const escaped = (path) => path.toWellFormed().split("/").map(encodeURIComponent).join("/");
export const address = (run, path) => `${BASE}runs/${escaped(run)}/${escaped(path)}`;

async function request(url, options) {
  const reply = await fetch(url, options).catch(() => {
    throw new Error("The room cannot be reached. Check that it is still open.");
  });
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

const post = (url, value, signal) =>
  request(url, { method: "POST", signal, body: JSON.stringify(value, (_, part) => part?.toWellFormed?.() ?? part) });

export const get = (run, path, query = {}) => request(`${address(run, path)}?${new URLSearchParams(query)}`);
export const listRuns = () => request(`${BASE}runs`);
export const command = (run, what) => post(address(run, "commands"), what);
export const startRun = (wanted, signal) => post(`${BASE}runs`, wanted, signal);
export const upload = (file, signal) =>
  request(`${BASE}uploads?name=${encodeURIComponent(file.name)}`, { method: "POST", body: file, signal });

/** Listens to the list of runs and to one run, from where it left off after any break. Returns how to stop. */
export function listen(run, on) {
  let source, timer, after;

  function connect() {
    const query = new URLSearchParams({ ...(run && { run }), ...(after && { after }) });
    source = new EventSource(`${BASE}stream?${query}`);
    source.onopen = () => on.trouble("");
    source.onerror = () => {
      const refused = source.readyState === EventSource.CLOSED;
      on.trouble(
        refused
          ? "The room has been started again. Open the new address that it printed."
          : "The room cannot be reached, so this page may be behind. Trying again.",
      );
    };
    for (const name of ["runs", "run", "lost"]) {
      source.addEventListener(name, (event) => {
        after = event.lastEventId || after;
        on[name](JSON.parse(event.data));
      });
    }
  }

  // A browser allows six connections to one server over all its tabs, so a hidden tab gives its own up.
  function adapt() {
    source?.close();
    clearInterval(timer);
    if (document.hidden) timer = setInterval(() => listRuns().then(on.runs, () => {}), 5000);
    else connect();
  }

  adapt();
  document.addEventListener("visibilitychange", adapt);
  return () => {
    document.removeEventListener("visibilitychange", adapt);
    source?.close();
    clearInterval(timer);
  };
}
