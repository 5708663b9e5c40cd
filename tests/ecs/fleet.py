"""The services that examples/ecs_fleet.yml deploys to."""

from testbed.processes import ROOT

PLAYBOOK = ROOT / "examples/ecs_fleet.yml"
FLAGS = ("-i", ROOT / "examples/ecs_fleet_inventory.yml", "--forks", "20", "-e", "release=2")
NAMES = [f"service-{number:02}" for number in range(1, 21)]


def make_fleet(ecs):
    ecs.call("CreateCluster", clusterName="shop")
    for name in NAMES:
        app = {"name": "app", "image": f"registry.example.com/shop/{name}:1", "memory": 128}
        ecs.call("RegisterTaskDefinition", family=name, containerDefinitions=[app])
        ecs.call("CreateService", cluster="shop", serviceName=name, taskDefinition=name, desiredCount=2)
        ecs.settle(ecs.service(name, "shop"))
