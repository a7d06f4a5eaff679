import json
import os
import signal
import subprocess

from mcp_session import mcp
from scratch import note, wait_until


def test_the_tools_search_read_and_report_with_ruflos_fields(samples):
    with mcp(samples) as session:
        assert session.hello["serverInfo"]["name"] == "bridged"
        tools = {tool["name"]: tool for tool in session.request("tools/list")["tools"]}
        assert len(tools) <= 10
        assert tools["memory_search_unified"]["inputSchema"]["required"] == ["query"]
        assert tools["memory_search_unified"]["_meta"] == {"anthropic/alwaysLoad": True}

        found = session.call("memory_search_unified", query="terraform state lock", limit=2.0)
        assert (found["success"], found["total"], found["namespaceSource"]) == (True, 2, "dynamic")
        first = found["results"][0]
        assert (first["namespace"], first["source"], first["project"]) == (
            "claude-memories",
            "claude-code",
            samples.slug("infra"),
        )
        assert "force-unlock" in session.call("memory_read", id=first["key"])["content"]
        assert session.call("memory_search_unified", query="terraform", namespaces=["auto-memory"])["results"] == []
        assert (
            "claude-memories"
            in session.call("memory_search_unified", failing=True, query="x", namespace="nope")["error"]
        )
        assert "missing argument `query`" in session.call("memory_search_unified", failing=True)["error"]
        assert "no memory has the id" in session.call("memory_read", failing=True, id="n0")["error"]

        status = session.call("memory_bridge_status")
        assert status["claudeCode"] == {"memoryFiles": 20, "projects": 3}
        assert status["agentdb"]["namespaces"]["claude-memories"] == 20
        assert (status["bridge"]["status"], status["bridge"]["embeddingBackend"]) == ("connected", "onnx")


def test_it_imports_survives_a_restart_and_tells_the_truth_about_a_dead_daemon(home):
    home.without_model()
    home.write("a.md", note("The zeppelin leaves at noon."))
    draft = home.write("draft.md", note("The zeppelin may leave at one."))
    home.write("b.md", note("The ferry leaves at two."), project="other")
    with mcp(home) as session:
        imported = session.call("memory_import_claude", excludeFiles=[str(draft)])
        assert [imported[key] for key in ("imported", "projects", "excludedByPattern")] == [1, 1, 1]
        assert imported["embeddingBackend"] == "unknown"
        assert session.call("memory_import_claude", allProjects=True)["imported"] == 2
        home.kill()
        assert session.call("memory_search_unified", query="ferry")["total"] == 1
        home.stop()
        home.configure("not toml")
        status = session.call("memory_bridge_status")
        assert status["bridge"]["status"] == "disconnected"
        assert "config.toml" in status["error"]
        assert session.call("memory_search_unified", failing=True, query="ferry")["status"] == "disconnected"


def test_an_imports_exclusions_stay_in_its_project_and_a_read_fits_in_a_result(home):
    home.without_model()
    for project in ("shop", "other"):
        home.write("draft.md", note(f"The zeppelin of {project}."), project=project)
    home.settle()
    for word in ("amber ", "birch ", "cobalt "):
        id = home.call("remember", inside="shop", kind="skill", name="long", action=word * 2500)["id"]
    with mcp(home) as session:
        session.call("memory_import_claude", excludeFilePatterns=["draft.md"])
        assert [hit["project"] for hit in home.hits("zeppelin")] == [home.slug("other")]
        read = session.call("memory_read", id=id)
        assert "cobalt" in read["content"]
        assert len(json.dumps(read)) < 45_000


def servers(home):
    """The pids of the processes that hold the SDK for this home."""
    listed = subprocess.run(["ps", "axeww", "-o", "pid=,command="], capture_output=True, text=True).stdout
    return [
        int(line.split()[0]) for line in listed.splitlines() if "-m bridged.mcp " in line and str(home.state) in line
    ]


def test_windows_share_one_server_that_comes_when_needed_and_each_keeps_its_own_place(home):
    home.without_model()
    home.configure(f'[groups]\nacme = ["{home.workdir("acme")}"]\n')
    for project in ("shop", "acme"):
        home.write("a.md", note(f"The zeppelin of {project}."), project=project)
    home.settle()

    def seen(session):
        return [hit["project"] for hit in session.call("memory_search_unified", query="zeppelin")["results"]]

    with mcp(home) as first:
        tools = first.request("tools/list")
    wait_until(lambda: not servers(home))
    with mcp(home) as shop, mcp(home, CLAUDE_PROJECT_DIR=str(home.workdir("acme"))) as acme:
        assert (shop.hello, shop.request("tools/list"), servers(home)) == (first.hello, tools, [])
        assert (seen(shop), seen(acme)) == ([home.slug("shop")], [home.slug("acme")])
        [server] = servers(home)

        os.kill(server, signal.SIGSTOP)
        shop.send(id="lost", method="ping")
        acme.send(id="lost", method="ping")
        os.kill(server, signal.SIGKILL)
        assert [json.loads(each.process.stdout.readline())["id"] for each in (shop, acme)] == ["lost"] * 2
        assert (seen(acme), seen(shop)) == ([home.slug("acme")], [home.slug("shop")])
        assert len(servers(home)) == 1
    wait_until(lambda: not servers(home))


def test_the_tools_say_so_when_the_state_folder_cannot_be_used(home):
    (file := home.folder / "file").touch()
    with mcp(home, BRIDGED_HOME=str(file / "state")) as session:
        assert "state folder can't be used" in session.call("memory_read", failing=True, id="n0")["error"]
