// Starting an investigation, from the front page, a demo or the console.

import { retriable } from "../api.js";

export const starter = () => retriable("/v1/investigations");

export const demoRequest = ({ workflow, environment }, task) => ({ workflow, environment, task });

export const demoSuggestions = (offer) => [
  ["The first task", offer.task],
  ["A related task", offer.related_task],
  ["An unrelated task", offer.unrelated_task],
];
