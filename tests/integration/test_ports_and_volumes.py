"""Our clients of the real Neutron and Cinder, with the real Nova as the judge of each answer."""

import json
import urllib.parse

from tests.integration.scheduler_case import SchedulerCase
from tests.support.audit import kinds
from tests.support.proxy import Proxy, Reply

EGRESS, PACKETS = "NET_BW_EGR_KILOBIT_PER_SEC", "NET_PACKET_RATE_KILOPACKET_PER_SEC"
ROUTED = {"query_placement_for_routed_network_aggregates": True}
GOLD = "CUSTOM_GOLD"


class PortsAndVolumesTest(SchedulerCase):
    """cn1 and cn2 have 10 Mbit/s each on the network. cn3 has bandwidth only on another one."""

    hosts = ("cn1", "cn2", "cn3")
    has_neighbours = True

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        rates = {"egress": 10000, "ingress": 10000, "packet_rate": 1000}
        cls.links = {host: cls.neutron.give_bandwidth(host, **rates) for host in ("cn1", "cn2")}
        cls.neutron.connect("cn3", "physnet1")
        cls.neutron.give_bandwidth("cn3", **rates, physnet="physnet1")
        cls.network = cls.neutron.create_network("flat")
        cls.medium = cls.nova.create_flavor("medium", ram=128)

    def port(self, network=None, **fields):
        return super().port(network or self.network, **fields)

    def snapshot(self):
        self.ok("snapshot --context cloud.json")
        self.assertEqual(3, json.loads((self.folder / "cloud.json").read_text())["format"])
        return ["--snapshot", "cloud.json"]

    def destinations(self, *words, exit=0):
        return {move["server"]: move["to"] for move in self.json(*words, exit=exit)["moves"]}

    def without(self, service):
        return {key: value for key, value in self.env.items() if service not in key}

    def test_a_port_needs_bandwidth_that_no_host_has(self):
        port, failed = self.port(name="fast", egress=20000), []
        (query,) = self.queries_during(
            lambda: failed.append(self.boot(None, ports=[port], wait="ERROR"))
        )
        self.assertIn("Suspect its ports", self.explain("--server", failed[0])["summary"])
        for source in ([], self.snapshot()):
            answer = self.explain("--server", failed[0], "--port", "fast", *source)
            self.assertEqual((3, query), (answer["exit"], answer["query"]))
            self.assertRegex(answer["summary"], f"{EGRESS}=20000.* is from the port fast")

    def test_fit_counts_the_ports_that_nova_boots(self):
        rates = {"egress": 4000, "ingress": 1000, "packet_rate": 100}
        answer = self.json("fit --flavor small --port", self.port(**rates))
        self.assertEqual(
            (4, True, [EGRESS]), (answer["fits"], answer["exact"], answer["limited_by"])
        )
        for _ in range(4):
            self.boot(None, ports=[self.port(**rates)])
        self.boot(None, ports=[self.port(**rates)], wait="ERROR")

    def test_a_placed_servers_ports_are_in_its_moves(self):
        ports = [self.port(egress=3000, packet_rate=100), self.port(egress=1000), self.port()]
        server = self.boot("cn1", ports=ports, name="router")
        for flavor, words in ((None, []), (self.medium, ["--flavor", "medium"])):
            answer = self.explain("--server", server, *words)
            self.assertEqual((1, []), (answer["usable"], answer["unjudged"]))
            if flavor:
                (query,) = self.queries_during(lambda: self.try_resize(server, self.medium))
            else:
                (query,) = self.queries_during(lambda: self.nova.migrate(server))
                self.nova.revert(server)
            self.assertEqual(query, answer["query"])

        # Nova asks Neutron afresh, so it needs the bandwidth even where its claim lacks that.
        self.plant(server, cn1={"VCPU": 1, "MEMORY_MB": 64, "DISK_GB": 1})
        self.boot("cn1", name="plain")
        self.assertEqual("cn2", self.destinations("drain cn1")["router"])
        self.boot("cn2", ports=[self.port(egress=7000)])
        for source in ([], self.snapshot()):
            (stuck,) = self.json("drain cn1", *source, exit=3)["stuck"]
            self.assertEqual("router", stuck["server"])
            self.assertFalse(self.json("failover cn1", *source, exit=3)[0]["survives"])
        self.assertFalse(self.try_resize(server, self.medium))

    def test_a_drain_that_is_carried_out_takes_the_ports_along(self):
        servers = [self.boot("cn1", ports=[self.port(egress=2000)]) for _ in range(3)]
        before = len(self.neutron.requests())
        plan = self.json("drain cn1")
        # Nova asks Neutron too, whenever it lists servers.
        ours = [sent for sent in self.neutron.requests()[before:] if "vnic_type" in sent["query"]]
        self.assertEqual(1, len(ours))
        self.addCleanup(self.nova.update_service, "cn1", status="enabled")
        self.assertEqual([], self.json("drain cn1 --execute --yes")["remaining"])
        for move in plan["moves"]:
            held = self.http("GET", f"/allocations/{move['consumer']}")["allocations"]
            self.assertEqual(
                move["allocations"], {u: share["resources"] for u, share in held.items()}
            )
        self.assertEqual({"cn2"}, set(map(self.nova.host_of, servers)))

    def test_a_routed_network(self):
        network, (first, _) = self.routed(["cn1", "cn2"], ["cn3"])
        conf = self.configure(scheduler=ROUTED)
        fixed, deferred = self.port(network, address=first.address), self.port(network)
        for words, usable, options in (
            (["--network", "routed"], 3, {"networks": [network]}),
            (["--port", deferred], 3, {"ports": [deferred]}),
            (["--port", fixed], 2, {"ports": [fixed]}),
        ):
            server, answer, queries = self.explained_boot([conf, *words], self.small, **options)
            self.assertEqual((usable, [answer["query"]]), (answer["usable"], queries))
        home = self.nova.host_of(server)
        (other,) = {"cn1", "cn2"} - {home}
        for given in ([conf], [], self.snapshot()):
            self.assertEqual(1, self.explain("--server", server, *given)["usable"])
            plan = self.json("drain --exclude", other, home, *given, exit=3)
            self.assertIn(server, [stuck["consumer"] for stuck in plan["stuck"]])
        (query,) = self.queries_during(lambda: self.nova.live_migrate(server))
        self.assertEqual(query, self.explain("--server", server, conf)["query"])

        # Nova then asks for no segment, and may pick a host where the port cannot be bound.
        conf = self.configure(scheduler=dict.fromkeys(ROUTED, False))
        answer = self.explain("--server", server, conf)
        self.assertNotIn("member_of", answer["query"])
        self.assertIn("may pick a host that does not reach", answer["unjudged"][0])
        self.json("drain --exclude", home, other, conf, exit=3)

    def test_a_segment_without_an_aggregate(self):
        network, (segment,) = self.routed(["cn1"])
        self.put(f"Neutron segment id {segment.id}", "aggregates", [])
        conf = self.configure(scheduler=ROUTED)
        words = [conf, "--network", network]
        server, answer, queries = self.explained_boot(words, self.small, networks=[network])
        self.assertEqual(
            ("ERROR", [], 0), (self.nova.server(server)["status"], queries, answer["usable"])
        )
        self.assertIn(f"no aggregate for Neutron segment id {segment.id}", answer["summary"])
        self.put(f"Neutron segment id {segment.id}", "aggregates", [segment.aggregate])

    def test_a_network_whose_policy_has_a_minimum(self):
        network = self.neutron.create_network("fast")
        self.addCleanup(self.neutron.delete_network, network)
        self.assertEqual(0, self.explain("--flavor", "small", "--network", "fast")["exit"])
        policy = {"qos_policy_id": self.neutron.create_policy(egress=2000)}
        self.neutron.api("PUT", f"/networks/{network}", {"network": policy})
        answer = self.explain("--flavor", "small", "--network", "fast")
        self.assertEqual((3, True), (answer["exit"], "Create the port first" in answer["summary"]))
        self.boot(None, networks=[network], wait="ERROR")

    def test_no_remedy_edits_what_neutron_decides(self):
        network, (first, _) = self.routed(["cn1"], ["cn3"])
        for port in (self.port(network, address=first.address), self.port(egress=10)):
            (host,) = self.explain("--flavor", "small", "--port", port, "--provider", "cn3")[
                "nearest"
            ]
            (reason,) = host["reasons"]
            self.assertRegex(reason["remedy"], "^[^:]*Neutron[^:]*$")

    def test_ports_that_are_devices(self):
        answer = self.explain("--flavor", "small", "--port", self.port(vnic_type="direct"))
        self.assertIn("The device of a port (direct) was not judged", answer["unjudged"][0])
        port = self.port(vnic_type="remote-managed")
        _, answer, queries = self.explained_boot(["--port", port], self.small, ports=[port])
        self.assertEqual(["COMPUTE_REMOTE_MANAGED_PORTS"], answer["blocking"])
        self.assertEqual([answer["query"]], queries)

    def test_a_boot_volumes_image(self):
        self.http("PUT", f"/traits/{GOLD}")
        gold = {f"trait:{GOLD}": "required", "owner_note": "private"}
        failed = self.boot(None, volume=self.volume("first", gold), wait="ERROR")
        answer = self.explain("--server", failed)
        self.assertEqual(([GOLD], []), (answer["blocking"], answer["unjudged"]))

        for host in ("cn1", "cn3"):
            self.set_trait(host, GOLD)
        root, data = self.volume("root", gold), self.volume("data", {"hw_disk_bus": "scsi"})
        answer = self.json("fit --flavor small --volume root")
        self.assertEqual({"cn1", "cn3"}, {host["name"] for host in answer["hosts"]})
        server = self.boot("cn1", volume=root, name="db")
        attachment = {"volumeAttachment": {"volumeId": data}}
        self.nova.api("POST", f"/servers/{server}/os-volume_attachments", attachment)
        self.nova.wait_for("the volume", lambda: self.cinder.volume(data)["status"] == "in-use")
        for source in ([], self.snapshot()):
            self.assertEqual({"db": "cn3"}, self.destinations("drain cn1", *source))
        self.assertNotIn("private", (self.folder / "cloud.json").read_text())
        answer = self.explain("--server", server)
        self.assertEqual(
            [answer["query"]], self.queries_during(lambda: self.nova.live_migrate(server))
        )

        self.env = self.without("BLOCK_STORAGE")
        (doubt,) = self.explain("--server", server)["unjudged"]
        self.assertIn("OS_BLOCK_STORAGE_ENDPOINT_OVERRIDE names one", doubt)

    def test_a_neutron_that_is_absent_hides_ports_or_fails(self):
        port = self.port(egress=20000, token=self.nova.member_token)
        line = ["--flavor", "small", "--port", port]
        for env, why in (
            (self.without("NETWORK"), "no network endpoint was found"),
            (self.nova.member_env, "only to an administrator"),
        ):
            self.env = env
            self.assertIn(why, str(self.json("fit", *line)["unjudged"]))

        self.env = self.nova.env
        server = self.boot("cn1")
        with Proxy(None, lambda _: Reply.of_json(500, {})) as broken:
            env = {"OS_NETWORK_ENDPOINT_OVERRIDE": broken.url}
            self.assertIn("Neutron failed", self.fails("drain cn1", env=env))
            self.assertIn("Neutron failed", self.fails("explain --server", server, env=env))
            self.ok("explain --flavor small", env=env)

    def test_names_that_are_unknown_or_ambiguous(self):
        for _ in range(2):
            self.port(name="twin & co")
        self.assertIn("More than one port", self.fails("fit --flavor small --port", "twin & co"))
        for noun in ("port", "network", "volume"):
            self.assertIn(f"No {noun} has", self.fails(f"fit --flavor small --{noun} a&b=c"))
        data = self.cinder.api("POST", "/volumes", {"volume": {"size": 1}})["volume"]["id"]
        self.addCleanup(self.cinder.delete_volume, data)
        self.assertIn("is not bootable", self.fails("fit --flavor small --volume", data))

    def test_every_page_is_read_and_nothing_is_written(self):
        ports = {self.port(egress=10) for _ in range(3)}
        volumes = {self.volume(f"v{number}", {"hw_disk_bus": "scsi"}) for number in range(3)}

        def in_twos(proxy, seen):
            query = [*(pair for pair in seen.query if pair[0] != "limit"), ("limit", "2")]
            return proxy.forward(
                seen._replace(target=f"{seen.path}?{urllib.parse.urlencode(query)}")
            )

        proxies = []
        for variable, url in {**self.neutron.variables, **self.cinder.variables}.items():
            parts = urllib.parse.urlsplit(url)
            proxy = self.enterContext(Proxy(f"{parts.scheme}://{parts.netloc}"))
            proxy.intercept = lambda seen, proxy=proxy: in_twos(proxy, seen)
            self.env[variable] = proxy.url + parts.path
            proxies.append(proxy)
        self.snapshot()
        context = json.loads((self.folder / "cloud.json").read_text())["context"]
        self.assertEqual(ports, {port["id"] for port in context["ports"]})
        self.assertEqual(volumes, {volume["id"] for volume in context["volumes"]})
        for proxy in proxies:
            self.assertEqual([], proxy.writes)
            self.assertTrue(any("marker" in dict(seen.query) for seen in proxy.seen))

    def test_heal_restores_a_ports_share(self):
        ports = [self.port(egress=3000, packet_rate=100), self.port(egress=1000)]
        server = self.boot("cn1", ports=ports)
        whole = self.placement.held_by(server)
        agent, bridge = self.links["cn1"]
        self.assertEqual(({PACKETS: 100}, {EGRESS: 4000}), (whole[agent], whole[bridge]))
        self.http("DELETE", f"/allocations/{server}")

        with_neutron, self.env = self.env, self.without("NETWORK")
        self.assertIn("its ports could not be read", str(self.audit("--heal", "--yes")))
        self.assert_holds(server)

        self.env = with_neutron
        self.audit("--heal", "--yes", exit=0)
        self.assert_holds(server, **whole)

        # As after "nova-manage placement heal_allocations --skip-port-allocations".
        self.plant(server, cn1=whole["cn1"])
        self.assertEqual([("allocation_mismatch", "cn1", server)], kinds(self.audit()))
        self.audit("--heal", "--yes", exit=0)
        self.assert_holds(server, **whole)
