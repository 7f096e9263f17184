"""Amazon Bedrock's Converse API."""

import os
import re
import threading
from typing import Any

from hark.domain.workflows import ToolSpec
from hark.hosted.models.failures import (
    NOTHING,
    ModelFailure,
    Trouble,
    is_too_long,
    timed_out,
    trouble_of_status,
)
from hark.hosted.models.messages import Exchange, Prompt, Reply, ToolRequest, Usage

_CONNECT_SECONDS = 5
_BAD_CREDENTIALS = {"UnrecognizedClientException", "ExpiredTokenException", "InvalidSignatureException"}
_STOPS = {
    "malformed_model_output": Trouble.MALFORMED,
    "malformed_tool_use": Trouble.MALFORMED,
    "max_tokens": Trouble.MALFORMED,
    "model_context_window_exceeded": Trouble.TOO_LONG,
    "guardrail_intervened": Trouble.EMPTY,
    "content_filtered": Trouble.EMPTY,
}
_FIXES = {
    Trouble.UNAUTHORIZED: "Check the AWS credentials, that they allow bedrock:InvokeModel on this model, and "
    "that the account may use it (aws bedrock get-foundation-model-availability).",
    Trouble.UNKNOWN_MODEL: "Check the model id and AWS_REGION. Most regions need an inference profile: put "
    "us., eu. or apac. before the id.",
    Trouble.THROTTLED: "Wait, or ask for a higher Bedrock quota.",
}


class BedrockClient:
    """boto3's runtime client with no retries, a timeout for each request, and Hark's failures."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._client: Any = None
        self._request = threading.local()

    def load(self) -> None:
        import boto3
        from botocore.config import Config
        from botocore.exceptions import BotoCoreError

        config = Config(
            connect_timeout=_CONNECT_SECONDS, retries={"total_max_attempts": 1}, max_pool_connections=50
        )
        with self._lock:
            if self._client is None:
                try:
                    session = boto3.Session(region_name=os.environ.get("AWS_REGION") or None)
                    client = session.client("bedrock-runtime", config=config)
                except (BotoCoreError, ValueError) as error:
                    fix = "Set AWS_REGION, and AWS_PROFILE or other AWS credentials."
                    raise ModelFailure(Trouble.UNAUTHORIZED, str(error), fix=fix) from error
                client.meta.events.register("before-call", self._apply_timeout)
                self._client = client

    def call(self, operation: str, timeout: float, **parameters: Any) -> Any:
        from botocore import exceptions

        self.load()
        self._request.timeout = timeout
        try:
            return getattr(self._client, operation)(**parameters)
        except exceptions.ClientError as error:
            raise _failure(error.response) from error
        except exceptions.ReadTimeoutError as error:
            raise timed_out(timeout) from error
        except exceptions.ConnectionError as error:
            raise ModelFailure(Trouble.OUTAGE, str(error), fix="Check the network and AWS_REGION.") from error
        except exceptions.HTTPClientError as error:
            raise ModelFailure(Trouble.OUTAGE, str(error), usage=None) from error
        except exceptions.ParamValidationError as error:
            raise ModelFailure(Trouble.REJECTED, str(error)) from error
        except exceptions.BotoCoreError as error:
            # What remains comes from finding credentials.
            raise ModelFailure(Trouble.UNAUTHORIZED, str(error), fix=_FIXES[Trouble.UNAUTHORIZED]) from error

    def _apply_timeout(self, context: dict[str, Any], **_: Any) -> None:
        context["read_timeout"] = self._request.timeout


def _failure(response: dict[str, Any]) -> ModelFailure:
    code, message = response["Error"].get("Code", ""), response["Error"].get("Message") or ""
    trouble = trouble_of_status(response["ResponseMetadata"]["HTTPStatusCode"])
    if code in _BAD_CREDENTIALS or "Operation not allowed" in message:
        trouble = Trouble.UNAUTHORIZED
    elif code == "ModelErrorException":
        # Nova's answer when a tool call is cut short or does not parse.
        trouble = Trouble.MALFORMED
    elif code == "ServiceQuotaExceededException":
        trouble = Trouble.THROTTLED
    elif trouble is Trouble.REJECTED and re.search("model identifier|inference profile", message):
        trouble = Trouble.UNKNOWN_MODEL
    elif trouble is Trouble.REJECTED and is_too_long(message):
        trouble = Trouble.TOO_LONG
    usage = None if trouble in {Trouble.TIMEOUT, Trouble.MALFORMED} else NOTHING
    return ModelFailure(trouble, f"{code}: {message}", fix=_FIXES.get(trouble, ""), usage=usage)


class BedrockModel:
    def __init__(self, name: str) -> None:
        self.name = name
        self._id = name.partition(":")[2]
        self._nova = "amazon.nova" in self._id
        self._client = BedrockClient()

    def load(self) -> None:
        self._client.load()

    def complete(self, prompt: Prompt, timeout: float) -> Reply:
        messages = [{"role": "user", "content": [{"text": prompt.opening}]}]
        for turn, exchange in enumerate(prompt.exchanges):
            messages += self._messages(exchange, turn)
        request: dict[str, Any] = {
            "modelId": self._id,
            "system": [{"text": prompt.system}],
            "messages": messages,
            "toolConfig": {"tools": [_tool(tool) for tool in prompt.tools]},
            "inferenceConfig": {"maxTokens": prompt.max_output_tokens},
        }
        if self._nova:
            # Nova needs greedy decoding to call tools well; some other models refuse these fields.
            request["inferenceConfig"]["temperature"] = 0
            request["additionalModelRequestFields"] = {"inferenceConfig": {"topK": 1}}
        return _reply(self._client.call("converse", timeout, **request))

    def _messages(self, exchange: Exchange, turn: int) -> list[dict[str, Any]]:
        reply = exchange.reply
        said = list(reply.native or ()) if exchange.model == self.name else []
        said += [{"text": reply.text}] if reply.text.strip() else []
        heard: list[dict[str, Any]] = [{"text": exchange.remark}] if exchange.remark else []
        ids = exchange.call_ids(self.name, turn)
        for call_id, request, result in zip(ids, reply.requests, exchange.results, strict=True):
            use = {"toolUseId": call_id, "name": request.name, "input": dict(request.arguments or {})}
            said.append({"toolUse": use})
            block = {"toolUseId": call_id, "content": [{"text": result.text}]}
            # Only these two families accept the field. The text says the same to the others.
            if self._nova or "anthropic." in self._id:
                block["status"] = "success" if result.ok else "error"
            heard.append({"toolResult": block})
        return [{"role": "assistant", "content": said}, {"role": "user", "content": heard}]


def _tool(tool: ToolSpec) -> dict[str, Any]:
    # Nova allows nothing else at the top level, and a profile's ARN does not say that it is Nova.
    schema = {
        key: tool.parameters[key] for key in ("type", "properties", "required") if key in tool.parameters
    }
    return {"toolSpec": {"name": tool.name, "description": tool.description, "inputSchema": {"json": schema}}}


def _reply(response: dict[str, Any]) -> Reply:
    counts = response.get("usage", {})
    usage = Usage.reported(counts.get("inputTokens"), counts.get("outputTokens"))
    stop = response.get("stopReason", "")
    if stop in _STOPS:
        fix = "Raise HARK_MODEL_OUTPUT_TOKENS." if stop == "max_tokens" else ""
        raise ModelFailure(_STOPS[stop], f"The model stopped with {stop}", fix=fix, usage=usage)
    blocks = response.get("output", {}).get("message", {}).get("content", [])
    text = "".join(block.get("text", "") for block in blocks)
    uses = [block["toolUse"] for block in blocks if "toolUse" in block]
    return Reply(
        text=re.sub(r"(?s)<thinking>.*?(?:</thinking>|$)", "", text).strip(),
        requests=[
            ToolRequest(
                use["name"], use["input"] if isinstance(use["input"], dict) else None, use["toolUseId"]
            )
            for use in uses
        ],
        usage=usage,
        native=[block for block in blocks if "reasoningText" in block.get("reasoningContent", {})] or None,
    )
