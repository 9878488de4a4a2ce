import pytest

from emotrace.models.llm import LanguageModel, NoAnswer
from emotrace.settings import Settings
from tests.support.chat import chat_endpoint


def ask(reply):
    with chat_endpoint(reply) as url:
        return LanguageModel(Settings(llm_url=url, llm_model="m")).ask("Extract", "data", ["facts"], 60)


def test_nothing_is_sent_that_a_reasoning_model_refuses():
    assert ask(lambda sent: 400 if {"temperature", "max_tokens"} & set(sent) else '{"facts": []}') == {
        "facts": []
    }


@pytest.mark.parametrize("reasoning", ["<think>Perhaps {} will do.</think>", "Perhaps {}.</think>\n"])
def test_an_object_in_the_reasoning_is_not_the_answer(reasoning):
    assert ask(lambda sent: reasoning + '{"facts": [1]}') == {"facts": [1]}


def test_reasoning_that_never_ends_is_no_answer():
    with pytest.raises(NoAnswer, match="no JSON object"):
        ask(lambda sent: "<think>Perhaps {} will")


def test_a_key_meant_for_openai_is_not_sent_elsewhere(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "theirs")
    seen = []
    ask(lambda sent: seen.append(sent["authorization"]) or "{}")
    assert seen == [None]
