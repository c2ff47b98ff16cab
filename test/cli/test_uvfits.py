"""Opening UVFITS files, which needs no device."""

import gzip
from pathlib import Path

import pytest
from astropy.io import fits
from visibilities import CENTRE, FREQUENCIES, LINEAR, Observation


def test_info_describes_visibilities(clkit):
    path = Observation(rows=7, codes=LINEAR).write()
    Path("input.gz").write_bytes(gzip.compress(Path(path).read_bytes()))
    for name in (path, "input.gz"):
        report = clkit.report("info", name)
        assert (report["format"], report["shape"], report["stokes"]) == (
            "UVFITS",
            [7, 2, 3, 4],
            "XX, YY, XY, YX",
        )
        assert report["band"] == {
            "low": FREQUENCIES.min() - 5e6,
            "high": FREQUENCIES.max() + 1e7,
            "unit": "Hz",
        }
        assert report["sources"] == [{"name": "FIELD", "ra": CENTRE[0], "dec": CENTRE[1]}]


def test_info_of_a_file_from_aips(clkit, data):
    text = clkit.run("info", data / "radio" / "vlba_m87_8ghz.uvfits").stdout
    assert (
        "(3150, 2, 1, 4)" in text
        and "8100.459 to 8116.459 MHz" in text
        and "1228+126 at RA 187.7059308" in text
    )


@pytest.mark.parametrize("place", ["header", "rows", "before the tables", "table header", "table"])
def test_a_truncated_file_is_refused(clkit, place):
    path = Observation().write()
    with fits.open(path) as file:
        last = file.fileinfo(2)
        cut = {
            "header": 3000,
            "rows": 20000,
            "before the tables": file.fileinfo(1)["hdrLoc"],
            "table header": last["hdrLoc"] + 400,
            "table": last["datLoc"] + 5,
        }[place]
    Path(path).write_bytes(Path(path).read_bytes()[:cut])
    assert "truncated" in clkit.early_refusal("info", path)


def test_other_projections_are_refused(clkit):
    assert "'UU---NCP'" in clkit.early_refusal("info", Observation().write(suffix="---NCP"))


def test_commands_on_arrays_point_to_image(clkit):
    assert "clkit image" in clkit.early_refusal("sigma-clip", Observation().write())
