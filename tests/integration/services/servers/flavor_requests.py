"""Reads flavors as JSON on stdin, and prints what Nova's scheduler asks Placement for each."""

import json
import sys
from unittest import mock

from nova import config, context, objects

objects.register_all()

from nova.compute import api  # noqa: E402  (these need the objects above)
from nova.scheduler import request_filter, utils  # noqa: E402

# The other filters depend on the project, zone, image, networks or the cloud's age.
FILTERS = (
    request_filter.compute_status_filter,
    request_filter.accelerators_filter,
    request_filter.packed_virtqueue_filter,
    request_filter.ephemeral_encryption_filter,
    request_filter.virtio_sound_filter,
    request_filter.tpm_secret_security_filter,
)


def as_object(flavor):
    return objects.Flavor(
        name=flavor.get("name", "flavor"),
        flavorid=flavor.get("id", "1"),
        vcpus=flavor["vcpus"],
        memory_mb=flavor["ram"],
        root_gb=flavor["disk"],
        ephemeral_gb=flavor.get("OS-FLV-EXT-DATA:ephemeral", 0),
        swap=flavor.get("swap") or 0,
        extra_specs=flavor.get("extra_specs", {}),
    )


def image_for(flavor):
    image_id = "00000000-0000-4000-8000-000000000000"
    return {"id": image_id, "name": "image", "properties": flavor.get("image_properties", {})}


def query(flavor, filters):
    spec = objects.RequestSpec(
        flavor=as_object(flavor),
        image=objects.ImageMeta.from_dict(image_for(flavor)),
        is_bfv=flavor.get("boot_from_volume", False),
    )
    for apply in filters:
        apply(context.get_admin_context(), spec)
    return utils.ResourceRequest.from_request_spec(spec).to_querystring()


def validate(flavor):
    api.API._validate_flavor_image_numa_pci(image_for(flavor), as_object(flavor))


def attempt(function, *args):
    try:
        return function(*args), None
    except Exception as error:  # a bad spec also gives ValueError and the like
        return None, f"{type(error).__name__}: {error}"


def main():
    config.parse_args([], default_config_files=[], configure_db=False, init_rpc=False)
    job = json.load(sys.stdin)
    filters = (*FILTERS, request_filter.owner_nova_filter) if job["owner_trait"] else FILTERS
    with mock.patch.object(request_filter, "_should_filter_by_owner", return_value=True):
        answers = [
            [*attempt(query, flavor, filters), attempt(validate, flavor)[1]]
            for flavor in job["flavors"]
        ]
    json.dump(answers, sys.stdout)


if __name__ == "__main__":
    main()
