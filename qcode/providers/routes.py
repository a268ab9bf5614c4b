"""Where a profile's requests go: a provider, and its models in the order that they are asked."""

from dataclasses import dataclass

from qcode.errors import QcodeError
from qcode.profiles.model import Profile
from qcode.providers import catalogue, models
from qcode.providers.catalogue import Provider
from qcode.providers.models import Model
from qcode.store import documents
from qcode.text import _


@dataclass(frozen=True)
class Route:
    provider: Provider
    steps: tuple[Model, ...]
    lineup: str = ""

    @property
    def name(self) -> str:
        """What the harness is told that its model is called."""
        return self.steps[0].id

    @property
    def window(self) -> int | None:
        return min(filter(None, (step.measured or step.claimed for step in self.steps)), default=None)


def of(profile: Profile) -> Route:
    provider = catalogue.used_by(profile)
    ids = [profile.model]
    if profile.lineup:
        rows = documents.read(catalogue.file()).tables("lineup")
        wanted = provider.tag.lower(), profile.lineup.lower()
        ids = [row.text("model") for row in rows if (row.text("tag").lower(), row.text("name").lower()) == wanted]
    if not ids:
        raise QcodeError(
            _('profile "{name}" uses lineup "{lineup}" of provider "{provider}", which no longer exists').format(
                **vars(profile)
            ),
            _("Choose another:  qcode profile edit {name} --lineup NAME").format(name=profile.name),
        )
    known = models.known(provider.tag)
    return Route(provider, tuple(known.get(id, Model(id)) for id in dict.fromkeys(ids)), profile.lineup)
