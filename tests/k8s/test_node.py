"""The stand-in node itself, since the tests of pods rely on it."""


def test_a_command_is_confined_to_its_container(pods, tmp_path):
    pods.start(containers=["app", "side"], command=["sh", "-c", "seq 3"])
    assert pods.sh("echo kept > /tmp/note; tail -n +2 /proc/net/route | wc -l") == "0\n"
    assert pods.sh("cat /tmp/note") == "kept\n"
    assert pods.kubectl("exec", "web", "-c", "side", "--", "cat", "/tmp/note").returncode == 1
    assert pods.kubectl("exec", "web", "--", "test", "-e", tmp_path).returncode == 1
    assert pods.kubectl("exec", "web", "--", "test", "-w", "/usr").returncode == 1
    assert pods.kubectl("logs", "web", "--tail=2").stdout == "2\n3\n"
