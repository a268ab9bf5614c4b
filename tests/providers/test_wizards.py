"""The questions in a real terminal, and what a real harness makes of the result."""

from tests.support.installation import KEY, Installation, Person
from tests.support.services import Service, serve
from tests.support.terminal import Terminal


def test_a_provider_is_added_by_questions_and_its_key_stays_hidden(model, home):
    qcode = Installation(Person(), home)
    model.respond = Service("openai")
    with Terminal(qcode, "provider", "add", "--url", model.url) as terminal:
        terminal.answer("Service", "OpenAI")
        terminal.answer("Type or paste")
        terminal.answer("Key (hidden)")
        terminal.shows("needs a key")
        terminal.type(KEY)
        terminal.press("Enter")
        terminal.answer("A short tag")
        assert KEY not in terminal.shows("[status 0]")
    assert model.requests == []
    assert qcode.json("provider", "test", "openai")["key_accepted"]


def test_a_harness_is_told_the_measured_window(install, model):
    qcode = install("pi")
    qcode.project()
    serve(qcode, model, "ollama", window=77000)
    qcode("provider", "models", "p")
    qcode("provider", "measure", "p", "coder", "--yes")
    qcode("profile", "new", "--harness", "pi", "--network", "none", "--provider", "p", "--model", "coder")
    qcode.new_tab("proj", "pi").shows("/77k", seconds=30)
