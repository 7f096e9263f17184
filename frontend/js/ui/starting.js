// Starting an investigation, from the front page, a demo or the console.

/** Sending the same request again, as after a lost answer, gives the same run. */
export function starter() {
  let last = {};
  return (api, request) => {
    const asked = JSON.stringify(request);
    if (last.asked !== asked) last = { asked, id: crypto.randomUUID?.() };
    return api.post("/v1/investigations", { ...request, id: last.id });
  };
}

export const demoRequest = ({ workflow, environment }, task) => ({ workflow, environment, task });

export const demoSuggestions = (offer) => [
  ["The first task", offer.task],
  ["A related task", offer.related_task],
  ["An unrelated task", offer.unrelated_task],
];
