"""The child's side, run in this process: starting one for each case would take most of the time."""

import signal
from contextlib import ExitStack

import numpy as np
import pytest

from rascan.core.errors import DeviceError
from rascan.device.genicam.connection import Connection, Producer
from rascan.device.genicam.pixel_formats import FORMATS
from tests.device.genicam.helpers import SCENE
from tests.device.genicam.producer import FakeCamera, nodes, registers


class Session:
    def __init__(self, fake, connection, pixel_format):
        self.fake, self.connection, self.stream = fake, connection, connection.stream
        self.state = connection.prepare(pixel_format)

    def grab(self, **how):
        info, data = self.state.info, np.zeros(4096, np.uint8)
        self.stream.grab(data, **how)
        return FORMATS[info.pixel_format].decode(data, info.height_px, info.width_px)


@pytest.fixture
def connect(tmp_path):
    with ExitStack() as cleanup:
        cleanup.callback(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT))

        def connect(pixel_format=None, left=None, scene=SCENE, patience_s=2.0, **model):
            fake = FakeCamera(tmp_path, scene, **model)
            fake.set(**left or {})
            producer = Producer(fake.cti)
            cleanup.callback(producer.close)
            return Session(fake, producer.open("1001", patience_s), pixel_format)

        yield connect


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_arrives_exactly_from_a_padded_oversized_buffer(connect, name):
    layout = {"RowPadding": 3, "ImageOffset": 5, "SurplusBytes": 900, "NeverWaits": 1}
    session = connect(name, layout, formats=list(FORMATS))
    bits = registers.FORMATS[name][1]
    assert session.state.info.full_scale == (65520 if bits == 16 else 2**bits - 1)
    np.testing.assert_array_equal(session.grab(), SCENE.astype(int) << bits >> 12)


def test_packed_rows_are_cut_to_whole_bytes(connect):
    session = connect(scene=SCENE[:, :38], formats=["Mono10p"])
    np.testing.assert_array_equal(session.grab(), SCENE[:, :36] >> 2)


def test_the_deepest_known_format_is_the_default(connect):
    session = connect(formats=["BayerRG8", "Mono8", "VendorMono16", "Mono12Packed", "Mono10"])
    assert session.state.info.pixel_format == "Mono12Packed"


def test_a_format_that_is_listed_but_not_delivered_is_passed_over(connect):
    assert connect(left={"SendsFormat": FORMATS["Mono8"].code}).state.info.full_scale == 255


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"formats": ["VendorMono16"]}, "^The camera lacks a monochrome.*has VendorMono16"),
        ({"formats": ["BayerRG8"]}, "This is a colour camera.*has BayerRG8"),
        ({"pixel_format": "Mono16"}, "lacks Mono16. It has Mono8, Mono12, Mono12p"),
        ({"pixel_format": "Mono12", "left": {"SendsFormat": 0x01080001}}, "Mono8 when set to"),
        ({"left": {"SendsFormat": 0x81100001}}, "the format 0x81100001"),
        ({"pixel_format": "Mono12", "left": {"MisalignedBits": 4}}, "too large for Mono12"),
    ],
)
def test_pixels_that_would_be_misread_are_refused(connect, how, message):
    with pytest.raises(DeviceError, match=message):
        connect(**how)


def constant(name, value):
    return f'<Integer Name="{name}"><Value>{value}</Value></Integer>'


def adc(bits):
    entry = f'<EnumEntry Name="Bit{bits}"><Value>0</Value></EnumEntry>'
    return f'<Enumeration Name="AdcBitDepth">{entry}<Value>0</Value></Enumeration>'


@pytest.mark.parametrize("scene", [SCENE, SCENE * 0 + 64], ids=["textured", "blank"])
@pytest.mark.parametrize(
    ("name", "sensor", "told"),
    [
        ("Mono16", {"RightAligned": 1}, [constant("PixelDynamicRangeMax", 4095)]),
        ("Mono16", {"AdcBits": 12}, [adc(12), constant("PixelDynamicRangeMax", 65535)]),
        ("Mono16", {"AdcBits": 12}, [adc(12), constant("PixelDynamicRangeMax", 4095)]),
        ("Mono16", {"AdcBits": 10}, [adc(10)]),
        ("Mono16", {"AdcBits": 10}, []),
        ("Mono16", {"AdcBits": 10, "BigEndian": 1, "TellsEndianness": 1}, []),
        ("Mono12p", {"AdcBits": 10}, [adc(10)]),
    ],
)
def test_full_scale_is_where_the_pixels_clip(connect, scene, name, sensor, told):
    session = connect(
        scene=scene, left=sensor | {"NeverWaits": 1}, formats=[name], extra_nodes=told
    )
    state = session.connection.expose(1000, 0)
    assert session.grab().max() == state.info.full_scale


@pytest.mark.parametrize("told", [[], [adc(12)]])
@pytest.mark.parametrize(("right_aligned", "name"), [(1, "Mono12"), (0, "Mono16")])
def test_twelve_bits_in_mono16_clip_at_full_scale_unasked(connect, told, right_aligned, name):
    left = {"RightAligned": right_aligned, "NeverWaits": 1}
    session = connect(left=left, formats=["Mono16", "Mono12"], extra_nodes=told)
    info = session.connection.expose(1000, 0).info
    assert (info.pixel_format, info.full_scale) == (name, session.grab().max())


def test_a_camera_that_fills_sixteen_bits_keeps_them(connect, monkeypatch):
    trial_frame = Connection._trial_frame
    monkeypatch.setattr(Connection, "_trial_frame", lambda *given: trial_frame(*given) | 1)
    info = connect(formats=["Mono16", "Mono12"]).state.info
    assert (info.pixel_format, info.full_scale) == ("Mono16", 65535)


def test_a_big_endian_switch_that_stays_on_is_obeyed(connect):
    stuck = '<Boolean Name="pgrPixelBigEndian"><pValue>StuckAtOne</pValue></Boolean>'
    one = '<IntSwissKnife Name="StuckAtOne"><Formula>1</Formula></IntSwissKnife>'
    session = connect(left={"BigEndian": 1}, formats=["Mono16"], extra_nodes=[stuck, one])
    np.testing.assert_array_equal(session.grab(), SCENE << 4)


def test_what_the_last_user_left_is_undone_and_recorded(connect):
    spoiled = dict.fromkeys(["ExposureAuto", "GainAuto", "LUTEnable", "ReverseX"], 1)
    spoiled |= dict.fromkeys(["AcquisitionMode", "ChunkModeActive", "OtherTriggerMode"], 1)
    spoiled |= {"GammaPercent": 70, "GainTenthsDb": 120, "BinningHorizontal": 2, "OffsetX": 8}
    crashed = {"Acquiring": 1, "TLParamsLocked": 1, "Width": 16, "ExposureUs": 900_000}
    session = connect(left=spoiled | crashed | {"BlackLevel": 7})
    for register in spoiled:
        assert session.fake[register] == registers.POWER_ON[register], register
    np.testing.assert_array_equal([session.grab(), session.grab()], [SCENE, SCENE])
    recorded = {"Gamma": 1.0, "ExposureAuto": "Off", "LUTEnable": False, "BlackLevel": 7}
    assert recorded.items() <= session.state.settings.items()


def test_a_gamma_that_is_switched_off_may_keep_its_value(connect):
    switch = nodes.switch("ReverseX").replace('"ReverseX"', '"GammaEnable"')
    session = connect(left={"GammaPercent": 70}, extra_nodes=[switch])
    assert session.state.settings["GammaEnable"] is False


def test_a_camera_that_stays_nonlinear_is_refused(connect):
    with pytest.raises(DeviceError, match=r"Gamma stays at 0\.7 when set to 1"):
        connect(left={"GammaPercent": 70, "DeafAddress": registers.address_of("GammaPercent")})


@pytest.mark.parametrize("register", ["ExposureUs", "GainTenthsDb"])
def test_an_ignored_write_is_found_behind_the_cache(connect, register):
    session = connect()
    session.fake["DeafAddress"] = registers.address_of(register)
    with pytest.raises(DeviceError, match="stays at"):
        session.connection.expose(20, 6)


@pytest.mark.parametrize(("names", "exposure_us"), [("abs", 5020), ("raw", 5005)])
def test_old_names_and_steps(connect, names, exposure_us):
    session = connect(names=names, left={"GainTenthsDb": 60})
    state = session.connection.expose(5.02, gain_db=6)
    assert (session.fake["ExposureUs"], session.fake["GainTenthsDb"]) == (exposure_us, 0)
    assert (state.exposure_ms, state.gain_db) == (exposure_us / 1000, 0)
    assert session.connection.expose(1e6, 0).exposure_ms == state.info.max_exposure_ms


def test_a_frame_rate_without_a_switch_follows_a_long_exposure(connect):
    limit = '<pVariable Name="HZ">BlackLevelReg</pVariable><Formula>1e6/HZ</Formula>'
    capped = [
        nodes.node("SwissKnife", "Period", limit),
        nodes.number("Us", "ExposureUs", 20, 1_000_000),
        nodes.node("Float", "ExposureTime", pValue="Us", Min=20, pMax="Period"),
        nodes.integer("AcquisitionFrameRate", 1, 100, register="BlackLevel"),
    ]
    session = connect(names="raw", left={"BlackLevel": 50}, extra_nodes=capped)
    assert session.state.info.max_exposure_ms == 1000
    for exposure_ms, rate_hz in [(300, 3), (5, 50)]:
        state = session.connection.expose(exposure_ms, 0)
        assert (state.exposure_ms, state.settings["AcquisitionFrameRate"]) == (exposure_ms, rate_hz)


def test_exposure_in_milliseconds_and_a_gain_that_is_a_choice(connect):
    odd = [
        nodes.number("ExposureTime", "ExposureUs", 0.02, 1000, per_unit=1000, Unit="ms"),
        nodes.choice("Gain", ["Low", "High"], behind="ReverseXReg"),
    ]
    session = connect(names="raw", extra_nodes=odd)
    assert session.connection.expose(7, 0).exposure_ms == 7
    assert session.fake["ExposureUs"] == 7000


def test_a_global_reset_under_the_trigger_makes_the_camera_run_free(connect):
    follows = '<IntSwissKnife Name="IsOn"><pVariable Name="ON">TriggerModeReg</pVariable>'
    shutter = nodes.choice("SensorShutterMode", ["Rolling", "GlobalReset"], behind="IsOn")
    session = connect(extra_nodes=[shutter, f"{follows}<Formula>ON</Formula></IntSwissKnife>"])
    assert not session.stream.is_triggered
    assert session.state.settings["SensorShutterMode"] == "Rolling"


def test_harvesters_does_not_keep_ctrl_c(connect):
    connect()
    assert signal.getsignal(signal.SIGINT) == signal.SIG_IGN


@pytest.mark.parametrize("trigger", [True, False])
def test_an_exposure_under_way_at_a_stop_is_never_delivered(connect, trigger):
    session = connect(trigger=trigger)
    session.connection.expose(20, 0)
    for is_on in (True, False, True, False):
        session.fake.light(is_on)
        assert session.grab(more_follow=True).any() == is_on
        session.stream.stop()


def test_a_late_answer_to_a_trigger_does_not_shift_later_frames(connect):
    session = connect(patience_s=0.9)
    session.fake["ExposureUs"] = 400_000  # Behind the driver's back, so it triggers twice.
    session.grab()
    session.fake["ExposureUs"] = 10_000
    for is_on in (False, True, False):
        session.stream.stop()
        session.fake.light(is_on)
        assert session.grab().any() == is_on


@pytest.mark.parametrize("trigger", [True, False])
@pytest.mark.parametrize("fault", ["SpoilsFrames", "DropsFrames"])
def test_incomplete_and_dropped_frames_are_each_counted_once(connect, fault, trigger):
    session = connect(trigger=trigger, left={"NeverWaits": 1}, patience_s=1.5)
    session.grab()
    session.stream.take_lost_count()
    session.fake[fault] = 1
    np.testing.assert_array_equal([session.grab() for _ in range(6)], [SCENE] * 6)
    assert session.stream.take_lost_count() == 1


def test_a_missed_trigger_is_sent_again(connect):
    session = connect(patience_s=1.5)
    session.fake["MissesTriggers"] = 1
    np.testing.assert_array_equal(session.grab(), SCENE)
    assert session.stream.take_lost_count() == 1


def test_a_frame_counter_that_wraps_loses_nothing(connect):
    session = connect(left={"Exposures": 65_528})
    for _ in range(8):
        session.grab()
    assert session.fake["Exposures"] > 65_536
    assert session.stream.take_lost_count() == 0


@pytest.mark.parametrize(
    ("fault", "message"), [("SpoilsFrames", "was incomplete"), ("Stalls", "sent no frame")]
)
def test_waiting_for_a_good_frame_has_a_deadline(connect, fault, message):
    with pytest.raises(DeviceError, match=message):
        connect(left={fault: 10**9}, patience_s=0.2)
