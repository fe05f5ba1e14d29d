import subprocess
import sys

from tests.conftest import ROOT


def test_a_faststream_subscriber_hears_of_deaths_before_its_start_and_after(fleet):
    command = [sys.executable, "-W", "error::RuntimeWarning", ROOT / "examples/pager.py", fleet.nats, fleet.clade]
    with fleet.connect() as clade:
        first = clade.summon("early *").quit().death.event
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as pager:
            try:
                assert pager.stdout.readline() == f"{first}: 'early *' died (apoptosis)\n"
                clade.summon("late")
                second = clade.kill("late").death.event
                assert pager.stdout.readline() == f"{second}: 'late' died (owner)\n"
            finally:
                pager.terminate()
