"""Building an image: run the steps in a scratch container, then commit it.

Unlike the engines' own builders, this behaves the same on both, keeps proxy passwords out of the image,
and leaves no working container or unnamed layer behind when it is stopped.
"""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from qcode.engine import images
from qcode.engine.client import Engine
from qcode.engine.containers import Spec
from qcode.engine.scratch import scratch_container, scratch_name
from qcode.errors import QcodeError
from qcode.images import host_access
from qcode.reporting import Reporter
from qcode.text import _


@dataclass(frozen=True)
class Step:
    title: str
    script: str
    stdin: bytes = b""


@dataclass(frozen=True)
class Recipe:
    parent: str
    steps: Sequence[Step]
    version_command: str
    environment: Mapping[str, str] = field(default_factory=dict)


def build(engine: Engine, recipe: Recipe, image: str, reporter: Reporter) -> str:
    """Returns what the recipe's version command prints."""
    spec = Spec(scratch_name("build"), recipe.parent, network=host_access.network(engine), as_person=False)
    proxies = host_access.proxy_variables()
    with scratch_container(engine, spec) as container:
        for step in recipe.steps:
            with reporter.step(step.title):
                failure = container.run(
                    step.script, reporter.progress, stdin=step.stdin, environment=recipe.environment, inherit=proxies
                )
                if failure:
                    raise QcodeError(
                        _('the build step "{step}" failed:\n{words}').format(step=step.title, words=failure),
                        _("Nothing was changed. Put the cause right, then run the command again."),
                    )
        version = container.output(recipe.version_command)
        with reporter.step(_("Saving the image")):
            _commit(engine, container.name, image, recipe.environment)
    return version


def _commit(engine: Engine, container: str, image: str, environment: Mapping[str, str]) -> None:
    """Docker finishes a commit whatever becomes of its client, so Ctrl+C waits for it and removes the result."""
    try:
        with ThreadPoolExecutor(1) as worker:
            worker.submit(images.commit, engine, container, image, environment).result()
    except KeyboardInterrupt:
        images.remove_if_unused(engine, image)
        raise
