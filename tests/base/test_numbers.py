from jdrl_gui.base.numbers import number


def test_a_number_that_rounds_up_to_a_power_of_ten_is_written_out():
    assert [number(99.7, 2), number(-999.6), number(99.4, 2)] == ["100", "−1,000", "99"]
