"""A memory can be named as the user saw it."""

import pytest
from scratch import note

from bridged.wire.errors import NotFound


@pytest.fixture(scope="module")
def home(module_home):
    home = module_home
    home.configure(f'[groups]\nacme = ["{home.workdir("acme")}"]\n')
    for project in ("shop", "blog", "acme"):
        home.write("use-pnpm.md", note(f"The {project} installs with pnpm.", "Package manager"), project=project)
    home.write("old/feedback_no_mocks.md", "Tests use a real database.")
    home.write("only-there.md", "Posts are written in Markdown.", project="blog")
    home.write("walled.md", "The client's own business.", project="acme")
    home.settle()
    return home


def path_of(home, name, inside="shop"):
    return home.call("show", inside, id=str(name))["path"]


def refusal(home, op, name, inside="shop", **args):
    with pytest.raises(NotFound) as caught:
        home.call(op, inside, id=str(name), **args)
    return caught.value.message


def test_a_note_goes_by_its_name_file_path_or_the_start_of_its_id(home):
    path = home.memory() / "use-pnpm.md"
    (home.workdir("shop") / "notes").symlink_to(home.memory())
    (home.workdir("shop") / "alias.md").symlink_to(path)
    id = home.call("show", "shop", id=str(path))["id"]
    names = ["use-pnpm", " Use-PNPM.md ", "use_pnpm", "package manager", id[:7], "notes/use-pnpm.md", "alias.md"]
    names += ["use-pnpm.md:10", f"{path}:3"]
    names += [f"~/{path.relative_to(home.folder)}", f"../../{path.relative_to(home.folder)}"]
    assert {name: path_of(home, name) for name in names} == dict.fromkeys(names, str(path))
    assert path_of(home, "no-mocks") == path_of(home, "old/feedback_no_mocks.md")
    assert path_of(home, "only-there") == str(home.memory("blog") / "only-there.md")
    assert path_of(home, "use-pnpm", "blog") == str(home.memory("blog") / "use-pnpm.md")
    for name in ("", "n", "pnpm", "a\0b.md", "/", "~nobody-at-all/x.md", "x" * 4000 + ".md", "/nowhere/use-pnpm.md"):
        assert "no memory has" in refusal(home, "show", name)


def test_every_command_about_one_memory_takes_a_name(home):
    id = home.call("show", "shop", id="use-pnpm")["id"]
    for command in ("related {}", "feedback {} --helpful", "mute {}", "unmute {}", "scope {} project"):
        assert home.json(*command.format("use-pnpm").split(), cwd=home.workdir("shop"))["id"] == id


def test_an_ambiguous_name_lists_the_candidates_on_this_side_of_the_wall(home):
    message = refusal(home, "mute", "use-pnpm", None)
    assert [project for project in ("shop", "blog", "acme") if home.slug(project) in message] == ["shop", "blog"]
    walled = home.call("show", "acme", id="walled")
    for name in ("walled", walled["path"], walled["id"][:8]):
        assert refusal(home, "show", name).replace(name, "X") == refusal(home, "show", "X")


def test_forget_wants_the_exact_id_and_names_it(home):
    id = home.call("remember", "shop", kind="pattern", content="Zeppelins dock on the roof")["id"]
    for name in (id[:8], "Zeppelins dock on the roof"):
        assert f"exact id; if you mean {id}" in refusal(home, "forget", name)
    assert home.call("forget", "shop", id=id)["ids"] == [id]


def test_sharing_does_not_guess(home):
    own, other = (home.call("show", "shop", id=name) for name in ("use-pnpm", "only-there"))

    def share(name, code=0):
        return home.run("brain", "share", name, "--dry-run", "--json", cwd=home.workdir("shop"), code=code).stdout

    assert own["id"] in share("use-pnpm")
    assert other["id"] in share(other["path"])
    for name, memory in ((own["id"][:8], own), ("only-there", other)):
        said = share(name, code=1)
        assert "give the whole id" in said
        assert memory["id"] in said


def test_a_conversations_id_is_called_that(home):
    for id in ("c0123456789ab", "c0123456789ab-12", "0b8a1c52-7e0d-4c57-9a53-0c6f1f1d2e3a"):
        assert "conversation" in refusal(home, "feedback", id, helpful=True)
