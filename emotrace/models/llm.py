"""Asking a language model at an OpenAI-compatible endpoint for a JSON object."""

import json
import re
from collections.abc import Collection
from typing import Any

from emotrace import metrics
from emotrace.schemas.checking import clip, plain, printable
from emotrace.schemas.masking import mask, mask_shared
from emotrace.settings import Settings

# Some servers leave out the opening tag, and an answer that is cut off has no closing one.
_REASONING = re.compile(r"(?s)\A.*</think(?:ing)?>|<think(?:ing)?>.*")
# The request itself is at fault, so sending it again would not help.
_REFUSALS = (400, 413, 422)


class NoAnswer(Exception):
    """The message can be logged: it holds no URL, and of the endpoint's error only a masked start."""

    def __init__(self, result: str, detail: str, retry_after: float = 0.0, final: bool = False) -> None:
        super().__init__(detail)
        self.retry_after, self.final = retry_after, final
        metrics.LLM_CALLS.labels(result).inc()


class LanguageModel:
    def __init__(self, settings: Settings) -> None:
        import openai

        # Given no key, the client would send OPENAI_API_KEY to whichever endpoint this is.
        self._client = openai.OpenAI(
            base_url=settings.llm_url, api_key=settings.llm_key or "-", max_retries=0
        )
        self._headers = {} if settings.llm_key else {"Authorization": openai.Omit()}
        self._model = settings.llm_model

    def ask(self, instructions: str, data: str, fields: Collection[str], seconds: float) -> dict[str, Any]:
        """The first JSON object after any reasoning: models often put prose or a code fence around it.

        It must be empty or have one of `fields`, since a small model may only repeat the data. No sampling
        option or length is sent, since reasoning models refuse some and spend the rest; `seconds` bounds it.
        """
        import openai

        try:
            completion = self._client.chat.completions.create(
                model=self._model,
                messages=[
                    {"role": "system", "content": instructions},
                    {"role": "user", "content": mask(data)},
                ],
                timeout=seconds,
                extra_headers=self._headers,
            )
            content = _REASONING.sub("", completion.choices[0].message.content or "")
            answer: dict[str, Any] = plain(
                json.JSONDecoder(strict=False).raw_decode(content, content.index("{"))[0]
            )
        except openai.APIStatusError as error:
            body = printable(clip(mask_shared(error.response.text), 400))
            pause = error.response.headers.get("retry-after", "")
            raise NoAnswer(
                "failed",
                f"status {error.status_code}: {body}",
                float(pause[:5]) if pause.isdecimal() else 0,
                final=error.status_code in _REFUSALS,
            ) from None
        except openai.OpenAIError as error:
            raise NoAnswer("failed", type(error).__name__) from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise NoAnswer("invalid", "an answer with no JSON object") from None
        if answer and answer.keys().isdisjoint(fields):
            raise NoAnswer("invalid", "an answer of another shape")
        metrics.LLM_CALLS.labels("answered").inc()
        return answer
