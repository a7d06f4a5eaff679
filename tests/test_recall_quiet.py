"""What looks like a match and is none: everyday words, a long text's many chances, and letters that coincide."""

import pytest
from conversation import Conversation, said_by_agent, said_by_user
from scratch import note

NOTES = {
    "sprites": (
        "The sprite atlas is packed at build time",
        "The packer runs in the build, so a change to a sprite needs a new atlas, or the tests show blank tiles. "
        "A review found this on the branch for the forest level, whose commit had only the images.",
    ),
    "tides": (
        "Tide tables are cached for a lunar month",
        "There is one cache file for each harbour. The current code reads it at startup and updates it at new moon. "
        "The plan is to add the spring tides too, once the issue with daylight saving has a fix.",
    ),
    "restart": (
        "Restart the tidewatch server with systemd",
        "Never kill the tidewatch process and start it by hand: the command is `sudo systemctl restart tidewatch`.",
    ),
    "overnight": (
        "Work autonomously overnight",
        "When the user leaves for the night, keep working through the list. Commit each change when its tests pass.",
    ),
    "buoys": ("Buoy readings arrive in decibars", "Divide the pressure of a buoy by 1.0197 before it is plotted."),
}
THAI = {
    "database": "ฐานข้อมูลทดสอบต้องล้างทุกครั้งก่อนรันการย้ายข้อมูล เพราะตารางเก่าทำให้การทดสอบล้มเหลว "
    "ถ้าเขียนสคริปต์ใหม่เกี่ยวกับตารางลูกค้า ให้ช่วยตรวจสอบดัชนีก่อนหนึ่งรอบ",
    "deploy": "ห้ามนำระบบขึ้นเซิร์ฟเวอร์จริงในวันศุกร์ตอนเย็น เพราะไม่มีคนช่วยดูแลในวันหยุด "
    "ให้เขียนบันทึกเกี่ยวกับการเปลี่ยนแปลงและแจ้งทีมกลางก่อนเสมอ",
    "invoice": "ใบแจ้งหนี้ต้องปัดเศษภาษีมูลค่าเพิ่มที่ยอดรวมเท่านั้น ไม่ใช่ทีละบรรทัด "
    "ฝ่ายบัญชีเขียนอธิบายเกี่ยวกับเรื่องนี้ไว้ในเอกสารหน้าแรก และช่วยตอบคำถามได้",
}
PLAN = """Implement the following plan:

# Plan: Add a settings page

## Context
The current code reads the user's name from a file, and there is no way to change it. We need a new page for this.

## Changes
1. Add the new fields to the existing form, and update the code that reads them.
2. Create a file for the page, and add a link to it in the main menu.
3. Fix the issue with the default value.

## Verification
Run the tests and check the build. Add a test for each new field. Commit the change and open a pull request."""


@pytest.fixture(scope="module")
def home(module_home):
    for name, (description, text) in NOTES.items():
        module_home.write(f"{name}.md", note(text, name, description))
    for name, text in THAI.items():
        module_home.write(f"{name}.md", note(text, name), "siam")
    module_home.settle()
    return module_home


@pytest.mark.parametrize(
    "prompt",
    [
        "commit the change, push the branch and open a pull request",
        "review the pull request and fix the tests that fail",
        "add a test for the new issue",
        PLAN,
    ],
    ids=lambda prompt: prompt[:20],
)
def test_the_words_that_every_developer_types_bring_no_note(home, prompt):
    assert not Conversation(home).prompt(prompt)


def test_among_such_words_an_uncommon_one_still_does(home):
    assert Conversation(home).prompt("commit the new sprite and push the branch").reached == ["sprites"]
    assert "buoys" in Conversation(home).prompt(f"{PLAN}\nPlot the pressure that each buoy reads.").reached


def test_a_follow_up_gets_no_note_that_its_turn_is_not_about(home):
    done = said_by_agent("Done. I fixed the date picker, all the tests pass, and the change is committed.")
    assert not Conversation(home, "shop", said_by_user("fix the date picker and commit"), done).prompt("thanks")


def test_an_error_gets_no_note_that_only_names_the_program(home):
    assert not Conversation(home).failed("tidewatch status", "/bin/bash: line 1: tidewatch: command not found")


def test_a_prompt_that_the_model_cannot_read_needs_more_than_letters_in_common(home):
    def heard(prompt):
        return Conversation(home, "siam").prompt(prompt)

    assert not heard("แต่งบทกวีเกี่ยวกับความรักและดอกไม้ในฤดูฝน")  # a poem on love and flowers
    assert not heard("ช่วยเขียนกลอนเกี่ยวกับทะเลตอนกลางคืนให้หน่อย")  # every note has its "help", "write" and "about"
    assert heard("ใบแจ้งหนี้ปัดเศษภาษีมูลค่าเพิ่มอย่างไร").reached == ["invoice"]  # how is an invoice's tax rounded?


def test_nor_does_it_get_a_note_for_being_the_only_one_in_its_language(home):
    home.write("deploy.md", note(THAI["deploy"], "deploy"), "krabi")
    home.settle()
    assert not Conversation(home, "krabi").prompt("ช่วยเขียนกลอนเกี่ยวกับทะเลตอนกลางคืนให้หน่อย")
    assert Conversation(home, "krabi").prompt("จะนำระบบขึ้นเซิร์ฟเวอร์วันศุกร์นี้").reached == ["deploy"]  # I'll deploy on Friday


def test_a_pointer_takes_more_if_the_index_has_the_notes_line(home):
    prompt, description, text = (
        "draw a chart of the wind, the waves and the pressure in the bay this week",
        *NOTES["buoys"],
    )
    home.write("buoys.md", note(text, "buoys", description), "port")
    home.write("MEMORY.md", "# Memory\n- Buoys: buoys.md\n", "port")
    home.settle()
    [best] = home.call("recall", "port", prompt=prompt)["memories"]
    assert best["confidence"] < 0.98  # or it is too coarsely rounded
    odds = best["confidence"] / (1 - best["confidence"]) * 3.25  # just enough for a pointer
    home.configure(f"[recall]\nmin_confidence = {odds / (1 + odds)}\n")
    home.settle()
    assert Conversation(home, "port").prompt(prompt).reached == ["buoys"]
    home.write("MEMORY.md", "# Memory\n- [Buoys](buoys.md)\n", "port")
    home.settle()
    assert not Conversation(home, "port").prompt(prompt)
    home.configure("")
    home.settle()
