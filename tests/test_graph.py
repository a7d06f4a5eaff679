from mcp_session import mcp
from scratch import note


def neighbours(home, word):
    return {
        each["title"]: each["why"] for each in home.json("related", home.hits(word, mode="keyword")[0]["id"])["related"]
    }


def test_hops_follow_links_and_say_through_what(home):
    home.copy_samples()
    home.write("zeppelin.md", note("The zeppelin is grounded whenever [[Gusty_Rule]] applies."))
    home.write("feedback_gusty-rule.md", note("Over thirty knots nothing moves. Ask [the warden](people/warden.md)."))
    home.write("people/warden.md", note("Reachable on extension nine, mornings only."))
    home.settle()
    query = "when is the zeppelin grounded"
    assert "feedback_gusty-rule.md" not in home.found(query, limit=2)
    assert home.found(query, limit=2, hops=1) == ["zeppelin.md", "feedback_gusty-rule.md"]
    hits = home.hits(query, hops=2, limit=3, explain=True)
    assert [(hit["title"], hit["via"] and hit["via"]["title"]) for hit in hits] == [
        ("zeppelin", None),
        ("feedback_gusty-rule", "zeppelin"),
        ("warden", "feedback_gusty-rule"),
    ]
    assert hits[2]["explain"]["hops"]["adds"] > 0
    assert "reached from zeppelin: links to" in home.run("search", query, "--hops", 1).stdout
    with mcp(home) as session:
        assert session.call("memory_search_unified", query=query, hops=1)["results"][1]["via"]["why"] == "links to"
        assert session.call("memory_related", id=hits[2]["id"])["related"][0]["why"] == "linked from"


def test_the_graph_follows_the_files_and_stays_inside_the_group(home):
    home.configure(f'[groups]\nacme = ["{home.workdir("acme")}"]\n')
    first = home.write("a.md", note("Alpha is tuned by `retry_budget_ms`. See [[later]]."))
    home.write("b.md", note("Invoices wait for `retry_budget_ms` too."))
    for project in ("other", "acme"):
        home.write(
            f"{project}.md", note(f"Alpha is tuned with the retry budget, as {project} found later."), project=project
        )
    home.settle()
    assert {title: why.split()[0] for title, why in neighbours(home, "alpha see").items()} == {
        "b": "shares",
        "other": "similar",
    }
    home.write("later.md", note("Written afterwards."))
    home.settle()
    assert neighbours(home, "afterwards") == {"a": "linked from"}
    first.write_text("Alpha stands alone.")
    home.settle()
    assert neighbours(home, "afterwards") == {}


def test_an_index_never_outranks_its_note_and_its_own_facts_are_found(home):
    home.copy_samples()
    home.write(
        "MEMORY.md", "- [Mooring](mast.md) — zeppelin docking fee\n- The ferry is free on Sundays\n", project="port"
    )
    home.write("mast.md", note("It costs forty pounds a night to tie up."), project="port")
    home.settle()
    assert home.found("zeppelin docking fee")[:2] == ["mast.md", "MEMORY.md"]
    assert home.found("is the ferry free on Sundays")[0] == "MEMORY.md"


def test_a_link_is_a_backlink_only_of_the_note_that_it_leads_to(home):
    home.without_model()
    home.write("feedback_deploy.md", note("Never on Fridays."))
    home.write("project_deploy.md", note("It goes through the canary."))
    home.write(
        "a.md", note("```sh``` is the shell.\n\n````\n```\n[[project_deploy]]\n````\n\nSee [[feedback_deploy]].")
    )
    home.settle()
    assert (neighbours(home, "Fridays"), neighbours(home, "canary")) == ({"a": "linked from"}, {})
