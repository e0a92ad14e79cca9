"""Updates on real MicroPython and real littlefs, from a filesystem image as `flash` builds it."""

import json

from hypocaust.install.firmware.bundle import Bundle, sha256

RFC_4231 = [
    ("0b" * 20, b"Hi There", "b0344c61d8db38535ca8afceaf0bf12b881dc200c9833da726e9376c2e32cff7"),
    (
        b"Jefe".hex(),
        b"what do ya want for nothing?",
        "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843",
    ),
    ("aa" * 20, b"\xdd" * 50, "773ea91e36800e46854db8ebd09181a72959098b3ef8c122d9635514ced565fe"),
    (
        bytes(range(1, 26)).hex(),
        b"\xcd" * 50,
        "82558a389a443c0ea4cc819899f2083a85f0faa3e578f8077a2e3ff46729665b",
    ),
    ("0c" * 20, b"Test With Truncation", "a3b6167473100ee06e0c796c2955552b"),
    (
        "aa" * 131,
        b"Test Using Larger Than Block-Size Key - Hash Key First",
        "60e431591ee0b67f0d8a26aacbf5b77f8e0bc6213728c5140546040f0ee37f54",
    ),
    (
        "aa" * 131,
        b"This is a test using a larger than block-size key and a larger than block-size data. "
        b"The key needs to be hashed before being used by the HMAC algorithm.",
        "9b09ffa71b942fcb27635fbcd5b0e944bfdc63644f0713938a7f51535c3a35e2",
    ),
]


def test_hmac_gives_the_answers_of_rfc_4231(workshop):
    printed = workshop.run(
        """
        from hypocaust_firmware.update.hmac import hmac_sha256
        for key, data in cases:
            print(hmac_sha256(bytes.fromhex(key), bytes.fromhex(data)).hex())
        """,
        cases=[(key, data.hex()) for key, data, _ in RFC_4231],
    )
    for mac, (_, _, expected) in zip(printed.split(), RFC_4231, strict=True):
        assert mac.startswith(expected)


def test_a_power_cut_at_any_write_leaves_a_board_that_boots_heats_and_can_finish(workshop):
    printed = workshop.run(
        """
        board = Board(image)
        assert board.update(offer, files)["version"] == "2.0"
        history, flash, booted = board.flash.log, Flash(image), {}
        values = board.values
        for number, (start, data) in enumerate(history):
            flash.put(start, data[: len(data) // 2])  # the cut tears this erase or write
            board = Board(flash.content)
            flash.put(start, data)
            assert board.whole() and board.values == values, number
            # The same files and configuration heat alike, so a sample of the cuts will do.
            sampled = number % 64 == 0 or number > len(history) - 12
            if sampled or board.version not in booted:
                assert board.heats(), number
            assert open("data/settings.0").read() == "the household's"
            booted[board.version] = booted.get(board.version, 0) + 1
            if sampled:
                status = board.update(offer, files)
                assert (status["state"], status["version"]) == ("running", "2.0"), (number, status)
        print(json.dumps(booted))
        """
    )
    booted = json.loads(printed)
    print(booted)
    assert booted["1.0"] > 200
    assert booted["2.0"] > 2


def test_a_transfer_fetches_only_what_changed_and_resumes_at_the_same_byte(workshop):
    printed = workshop.run(
        """
        board.fetch(offer, files)
        whole = board.fetched
        board = Board(image)
        assert board.fetch(offer, files, chunks=whole - 3)["state"] == "receiving"
        board.power_on()
        assert board.fetch(offer, files)["state"] == "draining"
        print(whole, board.fetched)
        """
    )
    fresh = [
        data for name, data in workshop.new.by_hash.items() if name not in workshop.old.by_hash
    ]
    assert printed.split() == [str(sum(-(-len(data) // 1024) for data in fresh)), "3"]


def test_a_tampered_bundle_is_refused(workshop):
    good = workshop.offer()
    forged = [
        workshop.offer(key="00" * 32),
        workshop.offer(heater="t2"),
        good | {"version": "2.1"},
        good | {"serial": 102},
        good | {"prove_s": 1},
        good | {"bundle": workshop.old.digest},
        good | {"mac": good["mac"][:32]},
        good | {"mac": None},
        good | {"size": "1"},
        {"op": "offer"},
    ]
    module = sha256(workshop.new.files["hypocaust_firmware/controller.mpy"])
    workshop.run(
        """
        before = len(board.flash.log)
        for each in forged:
            assert board.hear(each)["state"] == "refused", each
        assert len(board.flash.log) == before
        for name in altered:
            changed = dict(files)
            changed[name] = files[name][:-2] + ("00" if files[name][-2:] != "00" else "01")
            status = board.fetch(offer, changed)
            assert status["state"] == "refused" and "signed hash" in status["reason"], status
            board.wait(100)
            board.power_on()
            assert board.version == "1.0"
        assert board.update(offer, files)["version"] == "2.0"
        """,
        forged=forged,
        altered=[workshop.new.digest, module],
    )


def test_even_a_signed_manifest_cannot_write_outside_its_slot(workshop):
    bundle = Bundle("3.0", {"../rescue/x.mpy": b"M\x06"})
    workshop.run(
        """assert "outside its slot" in board.fetch(offer, files)["reason"]""",
        offer=workshop.offer(bundle),
        files={name: data.hex() for name, data in bundle.by_hash.items()},
    )


def test_what_older_bundles_left_in_the_spare_slot_is_removed_and_nothing_else(workshop):
    left = ("old.mpy", "0123456789abcdef.part", "gone/deep/er.mpy", "extra/old.mpy")
    left += ("hypocaust_firmware/net/old.mpy", "hypocaust_firmware/controller/__init__.mpy")
    printed = workshop.run(
        """
        def below(folder):
            for name, kind, *_ in list(os.ilistdir(folder)):
                path = folder + "/" + name
                yield from (list(below(path)) or [path]) if kind & 0x4000 else [path]

        board.update(offer, files)
        assert board.whole()
        print(*below(""))
        """,
        {f"b/{path}": b"stale" for path in left},
    )
    wanted = {*workshop.files, "b/manifest", *(f"b/{path}" for path in workshop.new.files)}
    assert set(printed.split()) == {f"/{path}" for path in wanted | {"boot.json"}}


def test_a_replayed_offer_cannot_downgrade_but_the_operator_can(workshop):
    workshop.run(
        """
        assert board.hear(before_flashing)["state"] == "refused"
        assert board.update(offer, files)["version"] == "2.0"
        assert board.update(back, files)["version"] == "1.0"
        board.power_on()
        assert board.fetch(offer, files)["reason"] == "a newer offer has been seen"
        # An offer of what already runs retires one that was sent but never installed.
        assert board.hear(stay)["state"] == "running"
        board.power_on()
        assert board.hear(withdrawn)["state"] == "refused"
        """,
        before_flashing=workshop.offer(serial=99),
        back=workshop.offer(workshop.old, serial=102),
        withdrawn=workshop.offer(serial=103),
        stay=workshop.offer(workshop.old, serial=104),
    )


def test_the_switch_waits_for_work_to_drain_but_not_for_ever(workshop):
    workshop.run(
        """
        board.idle = False
        assert board.fetch(offer, files, chunks=2) and not board.draining
        assert board.fetch(offer, files)["state"] == "draining" and board.draining
        board.wait(59)
        assert board.version == "1.0"
        board.wait(1)
        assert board.version == "2.0"
        """
    )


def test_an_unhealthy_version_goes_back_by_itself_and_is_not_tried_again(workshop):
    workshop.run(
        """
        for ill in ("sensors", "control", "link"):
            board = Board(image)
            board.fetch(offer, files)
            board.wait(1)
            assert board.hear(later)["reason"] == "another update is still proving itself"
            while board.version == "2.0":  # well for four seconds in five, when five are asked
                board.ills = [] if board.now_ms % 5000 else [ill]
                board.wait(1)
            status = board.fetch(offer, files)
            assert (status["state"], status["reason"]) == ("rolled-back", "unhealthy " + ill)
            assert board.heats() and open("data/settings.0").read() == "the household's"
        """,
        later=workshop.offer(workshop.old, serial=102),
    )


def test_a_version_that_keeps_meeting_the_watchdog_goes_back(workshop):
    workshop.run(
        """
        board.fetch(offer, files)
        board.wait(1)
        versions = []
        for _ in range(4):
            versions.append(board.version)
            board.power_on()
        assert versions == ["2.0", "2.0", "2.0", "1.0"]
        assert board.hear({"op": "ask"})["state"] == "rolled-back"
        """
    )


def test_only_bad_boots_in_a_row_lead_to_safe_mode_which_can_be_updated(workshop):
    workshop.run(
        """
        for _ in range(8):
            board.wait(120)
            board.power_on()
            assert not board.safe_mode
        safe = []
        for _ in range(7):
            board.power_on()
            safe.append(board.safe_mode)
        assert safe == [False] * 4 + [True, False, True], safe
        status = board.update(offer, files)
        assert (status["state"], status["version"]) == ("running", "2.0") and not board.safe_mode
        """
    )


def test_a_full_flash_refuses_the_update_and_still_boots(workshop):
    workshop.run(
        """
        board.fill()
        for number in range(20):
            os.remove("data/%d" % number)
        status = board.fetch(offer, files)
        assert status["state"] == "refused" and "flash is full" in status["reason"], status
        board.power_on()
        assert board.version == "1.0" and board.heats()
        """
    )


def test_flash_that_fails_in_a_trial_leaves_the_proven_version_heating(workshop):
    workshop.run(
        """
        for boots in (1, 3):
            board = Board(image)
            board.fetch(offer, files)
            board.wait(1)
            for _ in range(boots - 1):
                board.power_on()
            board.flash.worn = True
            board.power_on()
            board.wait(10)
            assert board.version == "1.0" and board.heats()
            board.flash.worn = False
            board.wait(10)  # the old version's health is no proof of the new one's
            status = board.hear({"op": "ask"})
            assert (status["state"], status["version"]) == ("rolled-back", "1.0"), status
        """
    )


def test_a_borrowed_safe_mode_does_not_overwrite_the_only_slot_that_runs(workshop):
    workshop.run(
        """
        board.update(offer, files)
        with open("b/hypocaust_firmware/net/uplink.mpy", "w") as file:
            file.write("rotten")
        while not board.safe_mode:
            board.power_on(borrowing="a")
        assert board.fetch(again, files)["state"] == "draining"
        board.power_on()
        assert board.version == "1.0" and board.whole()
        assert board.update(again, files)["version"] == "2.0" and board.whole()
        """,
        again=workshop.offer(serial=102),
    )


def test_a_damaged_boot_record_boots_the_flashed_slot(workshop):
    workshop.run("assert board.slot == 'a' and board.heats()", {"boot.json": b"{\x00"})


def test_a_pico_w_has_room_for_both_slots_and_for_growth(workshop):
    printed = workshop.run("board.update(offer, files)\nprint(board.fill())")
    print(printed)
    assert int(printed) >= 24
