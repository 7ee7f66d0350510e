"""The filter that keeps the images that nova.conf lists to the hosts that it lists."""

from osc_placement.model.fleet import Fleet
from osc_placement.model.host import Host
from osc_placement.model.phrases import Phrase
from osc_placement.model.remedy import Remedy
from osc_placement.model.settings import Settings
from osc_placement.scheduler.filters.base import HostFilter, Objection
from osc_placement.scheduler.order import Caveats, Order

_REMEDY = Remedy("isolated_hosts and isolated_images in nova.conf decide that.")
_AS_ITS_HOST = (
    "A server that boots from a volume has one of the isolated_images if it is on one of the "
    "isolated_hosts, and not otherwise."
)
_NO_IMAGE = "The image is none of the isolated_images; --image names one."


class IsolatedHostsFilter(HostFilter):
    """An isolated image needs an isolated host. By default, such a host takes no other image."""

    def can_judge(self, order: Order, fleet: Fleet, caveats: Caveats) -> bool:
        if not fleet.settings.isolated_images or _image_id(order):
            return True
        if order.server and order.server.host:
            caveats.assumed.append(_AS_ITS_HOST)
        elif order.server or order.image_fault:
            text = "{name} was not judged: which image the server is made from cannot be seen."
            caveats.unjudged.append(Phrase(text, name=self.name))
            return False
        elif order.image is None:
            caveats.assumed.append(_NO_IMAGE)
        return True

    def objection(self, order: Order, host: Host) -> Objection | None:
        settings = host.fleet.settings
        is_isolated = host.service in settings.isolated_hosts
        if _has_isolated_image(order, settings):
            if is_isolated:
                return None
            detail = Phrase("the image is isolated, and this host is not")
        elif is_isolated and settings.restricts_isolated_hosts:
            detail = Phrase("it is isolated, and takes only isolated images")
        else:
            return None
        return Objection("isolation", detail, _REMEDY)


def _image_id(order: Order) -> str | None:
    """Nova keeps the ID of an image that it copied to a boot volume, but never shows it."""
    if order.server:
        return order.server.image
    return order.image.id if order.image else None


def _has_isolated_image(order: Order, settings: Settings) -> bool:
    if not settings.isolated_images:
        return False
    if image_id := _image_id(order):
        return image_id in settings.isolated_images
    return order.server is not None and order.server.host in settings.isolated_hosts
