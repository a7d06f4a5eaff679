"""What a trial says of the notes that it would not give, and what votes do."""

import pytest
from conversation import Conversation
from scratch import note

FLAKY = "why does the upload test fail only in CI"
RULE = "---\ndescription: Deploys go through CI\navoid_commands: ['kubectl apply *']\n---\nNever apply by hand.\n"


@pytest.fixture(scope="module")
def shop(module_home):
    module_home.copy_samples()
    module_home.write("deploys.md", RULE, "infra")
    module_home.write("zeppelin_keys.private.md", note("The zeppelin's keys are under the mat."))
    module_home.write("zeppelin-hangar.md", b"\0\0\0\1" * 100)
    module_home.configure('[sources]\nexclude = ["*.private.md"]\n')
    module_home.settle()
    return module_home


def causes(home, inside="shop", **moment):
    return {miss["title"]: miss["cause"] for miss in home.call("recall", inside, **moment)["near"]}


def test_a_muted_note_is_named_as_muted(shop):
    [best, *_] = shop.call("recall", "shop", prompt=FLAKY)["memories"]
    assert "a passage is very close in meaning" in best["reasons"]
    assert best["title"] not in causes(shop, prompt=FLAKY)
    shop.call("mute", id=best["id"])
    try:
        told = shop.run("recalls", "--prompt", FLAKY, "--project", "shop")
    finally:
        shop.call("unmute", id=best["id"])
    assert f"{best['title']}: it is muted; `bridgectl unmute {best['id']}`" in told.stderr
    assert best["title"] not in told.stdout


def test_too_unsure_says_by_how_much_and_agrees_with_the_hook(shop):
    said = shop.call("recall", "shop", prompt="write a unit test for the sidebar's colour picker")
    unsure = [miss for miss in said["near"] if miss["confidence"] is not None]
    assert (said["memories"], bool(unsure)) == ([], True)
    for miss in unsure:
        assert miss["confidence"] < miss["needed"]
        assert f"takes {miss['needed']:.0%}" in miss["reason"]
    assert set(causes(shop, prompt="ok").values()) <= {"vague", "loaded", "elsewhere"}


def test_another_projects_note_and_a_missing_cue(shop):
    assert causes(shop, "infra", prompt=FLAKY)["flaky-upload-test"] == "elsewhere"
    assert causes(shop, command="kubectl apply -f x.yaml")["deploys"] == "elsewhere"
    assert causes(shop, command="kubectl get deploys")["deploys"] == "cue"
    assert shop.call("recall", "shop", command="kubectl apply -f x.yaml", project="infra")["held"]
    [miss] = [
        each for each in shop.call("recall", "shop", command="pnpm dlx npm")["near"] if each["title"] == "use-pnpm"
    ]
    assert (miss["cause"], "npm install *" in miss["reason"]) == ("cue", True)
    assert "No shell command" in shop.run("recalls", "--command", "&& (", "--project", "shop").stderr
    assert "no project is called 'shopp'" in shop.run("recalls", "--prompt", "a", "--project", "shopp", code=1).stderr


def test_what_the_latest_conversation_has_is_named_and_the_trial_changes_nothing(shop):
    talk = Conversation(shop, "infra")
    assert "deploys" not in causes(shop, "infra", command="kubectl apply -f a")
    assert talk.before("kubectl apply -f a").held
    talk.end_reply()
    before = shop.call("recalls")
    assert causes(shop, "infra", command="kubectl apply -f a")["deploys"] == "given"
    assert shop.call("recalls") == before != shop.call("recalls", project="shop")


def test_files_that_were_not_read_are_named(shop):
    notices = "\n".join(shop.call("recall", "shop", prompt="where are the zeppelin's keys")["notices"])
    assert "zeppelin_keys.private.md was not considered: it is excluded" in notices
    assert "zeppelin-hangar.md was not considered" in notices
    assert shop.call("recall", "infra", prompt="where are the zeppelin's keys")["notices"] == []


def test_a_note_that_has_no_room_is_over_the_budget(home):
    for name in "abc":
        home.write(f"{name}.md", f"---\nwhen: [launch the rocket]\n---\n{f'Step {name * 9} comes first. ' * 60}\n")
    home.configure("[recall]\nprompt_characters = 600\n")
    home.settle()
    assert "budget" in causes(home, prompt="launch the rocket").values()


def test_six_unhelpful_votes_silence_a_wrong_note_and_can_be_taken_back(shop):
    prompt = "the upload is failing on the build server"

    def sure():
        said = shop.call("recall", "shop", prompt=prompt)
        return {each["id"]: each["confidence"] for each in said["memories"]}

    id, before = next(iter(sure().items()))
    shop.call("feedback", id=id, helpful=False)
    assert sure().get(id, 0) < before - 0.02
    for _ in range(5):
        shop.call("feedback", id=id, helpful=False)
    assert id not in sure()
    assert id not in [each["id"] for each in shop.call("recall", "shop", prompt=FLAKY)["memories"]]
    assert "0 helpful, 0 unhelpful" in shop.run("feedback", id, "--clear").stdout
    assert sure()[id] == before


def test_a_toggled_vote_counts_once_beside_the_others(shop):
    id = shop.hits("deploys pipeline")[0]["id"]
    shop.call("feedback", id=id, helpful=True)
    clicks = [shop.call("feedback", id=id, helpful=each, toggle=True) for each in (True, True, True, False)]
    assert [(each["helpful"], each["unhelpful"], each["vote"]) for each in clicks] == [
        (2, 0, "helpful"),
        (1, 0, None),
        (2, 0, "helpful"),
        (1, 1, "unhelpful"),
    ]
    assert shop.call("show", id=id)["vote"] == "unhelpful"
    assert shop.call("feedback", id=id, clear=True)["vote"] is None


def test_a_prompt_with_nothing_to_read_and_a_rival_with_more_of_the_words_are_explained(shop):
    assert "bare slash command" in shop.run("recalls", "--prompt", "/bridged-tidy").stderr
    for day in ("Tuesdays", "Thursdays"):
        shop.call("remember", "rivals", kind="pattern", content=f"Release the storefront on {day}")
    found = causes(shop, "rivals", prompt="do we release the storefront on Tuesdays?")
    assert found["Release the storefront on Thursdays"] == "superseded"
