import gc
import io
import logging
import signal
import socket
import ssl
import subprocess
import threading
from datetime import date

import numpy as np
import pydicom
import pytest
from pydicom.uid import SecondaryCaptureImageStorage
from pynetdicom import build_context, transport
from pynetdicom.acse import ACSE

from rascan.acquisition.archive import Archive
from rascan.acquisition.exchange.dicom import sending
from tests.acquisition.exports.receivers import free_port, orthanc, program, receiver
from tests.acquisition.exports.test_dicom import real_scan
from tests.acquisition.homes import quick_scan, simulated_home, study_home
from tests.waiting import wait_until

# pynetdicom does not close a socket whose connection has failed.
pytestmark = pytest.mark.filterwarnings("ignore:unclosed .*socket:ResourceWarning")


@pytest.fixture(autouse=True)
def _no_pauses_and_nothing_left(monkeypatch):
    monkeypatch.setattr(sending, "_PAUSES_S", (0, 0, 0))
    # pytest keeps what is logged, and a traceback would keep those sockets until another test.
    monkeypatch.setattr(logging.Logger, "exception", lambda *arguments: None)
    before = set(threading.enumerate())
    yield
    ours = (t for t in set(threading.enumerate()) - before if "pynetdicom" in type(t).__module__)
    for thread in ours:
        thread.join(20)
        assert not thread.is_alive()
    ours = thread = None
    gc.collect()


@pytest.fixture
def send(rascan, tmp_path):
    """Sends a visit of three images and a report."""
    with Archive(simulated_home(tmp_path / "home")) as archive:
        for digit in (2, 3, 4):
            quick_scan(archive, joint=f"R-PIP{digit}", date=date(2024, 1, 2))

    def run(address, *arguments, status=0):
        return rascan("export", "dicom", "--to", address, "--simulated", *arguments, status=status)

    return run


def test_orthanc_takes_a_study_once_and_returns_its_pixels(rascan, tmp_path):
    with (
        orthanc(tmp_path) as (address, api),
        Archive(study_home(tmp_path / "home", 1, 1)) as archive,
    ):
        sent = rascan("export", "dicom", "--to", address).stdout
        assert "Sent 0 images" in sent
        assert "Left out 2 scans from the simulator" in sent
        for more in ((), ("--again",)):
            sent = rascan("export", "dicom", "--to", address, "--simulated", *more).stdout
            assert "Sent 2 images and 2 reports" in sent
            counts = api.get("statistics").json()
            assert [counts[f"Count{n}"] for n in ("Patients", "Studies", "Instances")] == [1, 2, 4]
        for scan in archive.view.scans():
            query = {"Modality": "DG", "StudyDate": f"{scan.date:%Y%m%d}"}
            (found,) = api.post("tools/find", json={"Level": "Instance", "Query": query}).json()
            expected = np.floor(archive.recording(scan).lit.mean(axis=0) + 0.5)
            stored = pydicom.dcmread(io.BytesIO(api.get(f"instances/{found}/file").content))
            decoded = api.get(f"instances/{found}/frames/0/raw").content
            assert np.array_equal(stored.pixel_array, expected)
            assert decoded == expected.astype("<u2").tobytes()
        wrong = address.replace("PACS", "OTHER")
        assert (
            "rejected" in rascan("export", "dicom", "--to", wrong, "--simulated", status=1).stderr
        )


def test_real_scans_are_sent_without_the_simulated_ones_of_their_visit(rascan, tmp_path):
    real_scan(simulated_home(tmp_path / "home"), np.ones((1, 4, 4), np.uint16))
    with Archive(tmp_path / "home") as archive:
        quick_scan(archive, "R1", "v", date=date(2024, 1, 2))
    with receiver() as (address, kept):
        assert rascan("export", "dicom", "--to", address, "--json").json["left_out"] == {
            "simulated": 1
        }
    assert [each.Modality for each in kept] == ["DG", "SR"]
    assert not any("R-PIP2" in str(each) for each in kept)


def test_a_refusal_is_named_and_the_next_run_sends_only_the_rest(send):
    with receiver(lambda event, number: 0xC000 if number == 2 else 0) as (address, kept):
        done = send(address, status=1)
        assert "Sent 2 images and 0 reports" in done.stdout
        assert "P1, visit week 0, R-PIP3: PACS@" in done.stderr
        assert "C000 (Cannot Understand)" in done.stderr
        assert "Sent 1 image and 1 report to" in send(address).stdout
        assert "4 had arrived before" in send(address).stdout
    assert len(kept) == len({each.SOPInstanceUID for each in kept}) == 4


def test_a_full_receiver_ends_the_export(send):
    with receiver(lambda event, number: 0xA700 if number == 2 else 0) as (address, kept):
        assert "Out of Resources" in send(address, status=1).stderr
        assert len(kept) == 1


@pytest.mark.parametrize("breaks", [{2}, {2, 3, 4}])
def test_a_broken_link_is_tried_again_and_then_resumed(send, breaks):
    def answer(event, number):
        if number in breaks:
            event.assoc.dul.socket.socket.shutdown(socket.SHUT_RDWR)
        return 0xC000 if number in breaks else 0

    with receiver(answer) as (address, kept):
        if len(breaks) == 3:
            done = send(address, status=1)
            assert "Sent 1 image and 0 reports" in done.stdout
            assert "At P1, visit week 0: The link to PACS@" in done.stderr
        send(address)
    assert len(kept) == len({each.SOPInstanceUID for each in kept}) == 4


def test_ctrl_c_says_what_arrived(send):
    def answer(event, number):
        if number == 2:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            wait_until(event.assoc.acse.is_aborted, "the sender to hang up")
        return 0

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with receiver(answer) as (address, _):
            done = send(address, status=1)
    finally:
        signal.signal(signal.SIGINT, before)
    assert "Sent 1 image and 0 reports" in done.stdout
    assert "Interrupted." in done.stderr


def test_a_receiver_of_images_alone_gets_them(send):
    with receiver(contexts=[build_context(SecondaryCaptureImageStorage)]) as (address, kept):
        assert "takes no Comprehensive SR" in send(address, status=1).stderr
    assert len(kept) == 3


def test_no_wait_is_endless(send, tmp_path, monkeypatch):
    assert "refused" in send(f"PACS@127.0.0.1:{free_port()}", status=1).stderr
    with socket.create_server(("127.0.0.1", 0)) as mute:
        address = f"PACS@127.0.0.1:{mute.getsockname()[1]}"
        assert "no DICOM answer in 0.2 s" in send(address, "--timeout", 0.2, status=1).stderr
        assert "timed out" in send(address, "--timeout", 0.2, "--tls", status=1).stderr

    # One that stops reading, in an image too large for the system's buffers.
    real_scan(tmp_path / "home", np.ones((1, 3000, 3000), np.uint16))
    ended, receive = threading.Event(), transport.AssociationSocket.recv

    def stalling(link, size):
        if link.assoc.is_acceptor and size > 10_000:
            ended.wait()
        return receive(link, size)

    monkeypatch.setattr(transport.AssociationSocket, "recv", stalling)
    monkeypatch.setattr(sending, "_PAUSES_S", (0,))
    with receiver() as (address, _):
        try:
            done = send(address, "--subject", "R1", "--timeout", 1.5, status=1)
        finally:
            ended.set()
    assert "silent for 1.5 s" in done.stderr


def test_images_leave_the_computer_unencrypted_only_on_request(send, monkeypatch):
    hosts = {"localhost": True, "127.0.0.2": True, "[::1]": True, "pacs": False, "192.0.2.1": False}
    assert {h: sending.Address.parse(f"A@{h}:104").is_this_computer for h in hosts} == hosts
    monkeypatch.setattr(sending.Address, "is_this_computer", False)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        address = f"PACS@127.0.0.1:{mute.getsockname()[1]}"
        assert "--no-tls" in send(address, "--timeout", 0.2, status=1).stderr
        with mute.accept()[0] as link:
            assert link.recv(1) == b"\x16"  # a TLS handshake
    with receiver() as (address, kept):
        send(address, "--no-tls")
    assert len(kept) == 4


def test_tls_checks_both_ends(send):
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    for name in ("pacs", "station"):
        own = f"-subj /CN={name} -addext subjectAltName=IP:127.0.0.1 -keyout {name}.key"
        words = f"{request} {own} -out {name}.pem".split()
        subprocess.run([program("openssl", "openssl"), *words], check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile="station.pem")
    tls.load_cert_chain("pacs.pem", "pacs.key")
    tls.verify_mode = ssl.CERT_REQUIRED
    own = ("--certificate", "station.pem", "--key", "station.key")
    with receiver(tls=tls) as (address, kept):
        assert "may need TLS" in send(address, status=1).stderr
        assert "certificate verify failed" in send(address, *own, status=1).stderr
        assert "certificate of this station" in send(address, "--ca", "pacs.pem", status=1).stderr
        by_name = address.replace("127.0.0.1", "localhost")
        assert "mismatch" in send(by_name, "--ca", "pacs.pem", *own, status=1).stderr
        assert kept == []
        send(address, "--ca", "pacs.pem", *own)
    assert len(kept) == 4


def test_a_rejection_is_told_though_it_comes_before_the_request_is_awaited(send, monkeypatch):
    send_request = ACSE.send_request

    def send_and_fall_behind(acse):
        send_request(acse)
        wait_until(lambda: acse.dul.peek_next_pdu() and not acse.socket._is_connected)

    monkeypatch.setattr(ACSE, "send_request", send_and_fall_behind)
    with receiver() as (address, _):
        said = send(address.replace("PACS", "OTHER"), status=1).stderr
    assert "rejected RASCAN: Called AE title not recognised" in said
