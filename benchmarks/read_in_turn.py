"""The baseline for capacity: one process reads each provider's inventories and usages in turn."""

import json
import os

from keystoneauth1 import adapter, session, token_endpoint


def main():
    auth = token_endpoint.Token(os.environ["OS_ENDPOINT"], os.environ["OS_TOKEN"])
    service = adapter.Adapter(session.Session(auth=auth), service_type="placement")
    rows = []
    for provider in service.get("/resource_providers").json()["resource_providers"]:
        path = f"/resource_providers/{provider['uuid']}"
        inventories = service.get(f"{path}/inventories").json()["inventories"]
        used = service.get(f"{path}/usages").json()["usages"]
        for name, found in inventories.items():
            capacity = int((found["total"] - found["reserved"]) * found["allocation_ratio"])
            rows.append([provider["name"], name, capacity, used[name]])
    print(json.dumps(sorted(rows)))


if __name__ == "__main__":
    main()
