from evalreport import wording


def test_small_numbers_never_read_as_zero():
    assert wording.decimal(0.00004) == "0.00004"
    assert wording.percent(0.99996) == "99.996%"
    assert wording.decimal(-1e-12, signed=True) == "0.000"


def test_long_lists_are_cut():
    assert wording.listed(["a", "b"]) == "a and b"
    assert wording.listed(list("abcdefg")) == "a, b, c and 4 more"


def test_a_share_reads_the_same_however_its_sum_was_rounded():
    assert {wording.percent(0.0925 + noise) for noise in (-1e-16, 0, 1e-16)} == {"9.2%"}


def test_cut_points_keep_their_whole_digits_and_stay_distinct():
    assert list(wording.told_apart_figures([529.5, 1234567]).values()) == ["529.5", "1,234,567"]
    assert list(wording.told_apart_figures([0.123456789, 1656.58123]).values()) == ["0.123", "1,656.6"]
    assert list(wording.told_apart_figures([-0.12341111, -0.12339]).values()) == ["−0.12341", "−0.12339"]
    assert wording.told_apart_figures([3.925e-5]) == {3.925e-5: "0.00003925"}


def test_low_rates_keep_two_digits():
    assert list(map(wording.fine_percent, (0, 0.00035, 0.0052, 0.087))) == ["0.0%", "0.035%", "0.52%", "8.7%"]
