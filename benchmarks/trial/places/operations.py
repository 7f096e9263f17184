"""A monitoring system behind plain JSON tools, with its own names for everything."""

import json
import re
from pathlib import Path

from benchmarks.trial.place import Json, Place, Result, Task, Tool, figure

_SERVICES = ("checkout", "search", "login", "catalog", "payments", "mailer", "reviews")
_TENANTS = {"t-core": "Platform infrastructure", "t-shop": "Old shop (read-only)", "t-web2": "Storefront"}
_TENANT = "t-web2"
_METRICS = {
    "edge_resp_5xx": "Responses with a 5xx status, counted at the load balancer",
    "edge_resp_all": "All responses, counted at the load balancer",
    "http_errors": "Errors seen by the application, 4xx and retries included; sampled",
    "proc_restarts": "Process restarts",
}
_QUESTIONS = {
    "edge_resp_5xx": "How many 5xx responses did the {} service return in production on {} June 2025?",
    "edge_resp_all": "How many responses in all did the {} service return in production on {} June 2025?",
}


class Refused(Exception):
    pass


def _value(source: str, metric: str, service: str, day: str) -> int:
    low, high = (200_000, 900_000) if metric == "edge_resp_all" else (100, 9000)
    return figure(f"{source} {metric} {service} {day}", low, high)


class Operations(Place):
    tools = (
        Tool("list_tenants", "Lists the monitoring system's tenants.", {}),
        Tool("list_sources", "Lists a tenant's data sources.", {"tenant": "string"}),
        Tool(
            "describe_source",
            "Shows a data source and its metrics.",
            {"tenant": "string", "source": "string"},
        ),
        Tool(
            "label_values",
            "Lists the values of a label.",
            {"tenant": "string", "source": "string", "label": "string"},
        ),
        Tool(
            "query_metric",
            "Sums a metric over a period, for the series that have the given labels.",
            {
                "tenant": "string",
                "source": "string",
                "metric": "string",
                "labels": "object",
                "period": "string",
            },
        ),
    )

    @property
    def _live(self) -> str:
        return "mim-07" if self.changed else "prom-04"

    def task(self, number: int) -> Task:
        service, day = _SERVICES[number], 3 + 3 * number
        metric = "edge_resp_all" if number in (1, 3) else "edge_resp_5xx"
        arguments = {
            "tenant": _TENANT,
            "source": self._live,
            "metric": metric,
            "labels": self._labels(service),
            "period": f"202506{day:02}/P1D",
        }
        answer = _value("live", metric, service, f"202506{day:02}")
        return Task(_QUESTIONS[metric].format(service, day), answer, ("query_metric", arguments))

    def call(self, copy: Path, tool: str, arguments: Json) -> Result:
        try:
            return Result(True, json.dumps(self._answer(tool, arguments)))
        except Refused as refusal:
            return Result(False, str(refusal))

    def _labels(self, service: str) -> dict[str, str]:
        if self.changed:
            return {"backend": f"storefront/{service}", "tier": "ga"}
        return {"upstream": f"sf-{service}-http", "ring": "live"}

    def _answer(self, tool: str, arguments: Json) -> object:
        if tool == "list_tenants":
            return [{"id": key, "name": name} for key, name in _TENANTS.items()]
        if arguments["tenant"] not in _TENANTS:
            raise Refused(f"unknown tenant '{arguments['tenant']}'")
        sources = {"prod": "Archive of the former data centre; no data after 2024"}
        if arguments["tenant"] == _TENANT:
            sources |= {"prom-02": "Load tests", self._live: "Serving clusters"}
        if tool == "list_sources":
            return [{"id": key, "about": about} for key, about in sources.items()]
        source = arguments["source"]
        if source not in sources:
            raise Refused(f"data source '{source}' not found")
        backend, ring = self._labels("")
        if tool == "describe_source":
            return {"about": sources[source], "metrics": _METRICS, "labels": [backend, ring]}
        production = self._labels("")[ring]
        values = {
            backend: [self._labels(service)[backend] for service in sorted(_SERVICES)],
            ring: [production, "preview", "staging"],
        }
        for label in [arguments["label"]] if tool == "label_values" else arguments["labels"]:
            if label not in values:
                raise Refused(f"unknown label '{label}'")
        if tool == "label_values":
            return values[arguments["label"]]
        return self._query(arguments, backend, ring)

    def _query(self, arguments: Json, backend: str, ring: str) -> Json:
        metric, labels, source = arguments["metric"], arguments["labels"], arguments["source"]
        if metric not in _METRICS:
            raise Refused(f"unknown metric '{metric}'")
        if not (period := re.fullmatch(r"(\d{8})/P1D", arguments["period"])):
            raise Refused(
                "invalid period: expected a basic ISO 8601 interval of one day, such as 20240131/P1D"
            )
        rings = {self._labels("")[ring]: "live", "preview": "preview", "staging": "staging"}
        series = [
            _value(kind if source == self._live else source + kind, metric, service, period[1])
            for service in _SERVICES
            for name, kind in rings.items()
            if source != "prod" and labels.get(ring, name) == name
            if backend not in labels or labels[backend] == self._labels(service)[backend]
        ]
        return {"series_matched": len(series), "sum": sum(series) if series else None}


PLACE = Operations
