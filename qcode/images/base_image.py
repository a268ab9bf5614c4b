"""The base image. Installations that would build the same one share it."""

from qcode.engine import images
from qcode.engine.client import Engine
from qcode.images import records
from qcode.images.records import Built
from qcode.reporting import Reporter
from qcode.store import locks
from qcode.store.settings import Settings

# Raise this when the recipe gains something that qcode relies on; it has every installation build anew.
REVISION = 1


def recorded(engine: Engine, settings: Settings) -> Built | None:
    """The image last built, if it still fits the settings. The engine is not asked."""
    built = records.listed(engine.kind).get(records.BASE)
    return built if built and built.choices == _choices(settings) else None


def ensure(engine: Engine, reporter: Reporter) -> Built:
    """The image for today's recipe and certificates, built if the engine does not hold it."""
    from qcode.engine.containers import Spec
    from qcode.engine.scratch import scratch_container, scratch_name
    from qcode.images import base_recipe, builder, host_access, roots

    with locks.locked(f"image-{engine.kind}-{records.BASE}"):
        root = roots.ensure(engine, reporter)
        recipe = base_recipe.recipe(root, host_access.certificates())
        steps = [(step.script, step.stdin) for step in recipe.steps]
        root_id = (images.identify(engine, root) or "").removeprefix("sha256:")
        image = f"localhost/qcode/base:{records.digest(root_id, steps, recipe.environment)}"
        known = records.listed(engine.kind).get(records.BASE)
        if not images.identify(engine, image):
            version = builder.build(engine, recipe, image, reporter)
        elif known and known.image == image:
            version = known.version
        else:
            with scratch_container(engine, Spec(scratch_name("version"), image, as_person=False)) as container:
                version = container.output(recipe.version_command)
        built = Built(image, _choices(Settings()), version.removeprefix("v"))
        records.save(engine.kind, records.BASE, built)
        return built


def _choices(settings: Settings) -> str:
    return records.digest(REVISION, settings.text("image.base"), settings.flag("image.host-certificates"))
