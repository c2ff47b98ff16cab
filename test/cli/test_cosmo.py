"""`clkit cosmo`, against the definitions in cosmology.py. Few grid sizes are used, to share kernels."""

import re
import shlex
from pathlib import Path

import cosmology as oracle
import numpy as np
import pytest
from astropy.io import fits
from scipy import special
from support import ROOT, assert_close, noise

SIDE, CELLS, LENGTH = 36, 12, 36.0
K = np.array([1e-4, 0.1, 1e4])
ROWS = list(zip(K / oracle.H, oracle.power(K) * oracle.H**3, strict=True))
FIELD = oracle.initial(noise(SIDE, SIDE, SIDE), LENGTH).astype(np.float32)
DENSITY = oracle.zeldovich(FIELD, LENGTH, SIDE, 8, "cic").astype(np.float32)
WAVE = np.broadcast_to(np.cos(2 * np.pi * np.arange(SIDE) / SIDE)[:, None], FIELD.shape).astype(np.float32)
BOX = ("--box", LENGTH)
SLABS = ("--memory", "300K")
DOUBLE = ("--precision", "double")


def table(heading="k [1/Mpc],P [Mpc^3]", rows=None, separator=","):
    rows = zip(K, oracle.power(K), strict=True) if rows is None else rows
    Path("input.txt").write_text("\n".join([heading, *(separator.join(map(str, row)) for row in rows)]))
    return "input.txt"


def initial(clkit, *options):
    return clkit.array("cosmo", "initial", table(), *BOX, *options)


def evolve(clkit, field, *options, cells=CELLS, z=2, length=LENGTH):
    return clkit.array("cosmo", "evolve", field, "--box", length, "--cells", cells, "--redshift", z, *options)


def ionize(clkit, density, *options, zeta=12):
    model = ("--redshift", 8, "--table", table(), "--m-min", 1e8, "--zeta", zeta, "--r-ratio", 1.5)
    return clkit.array("cosmo", "ionize", density, *BOX, *model, *options)


def expected_neutral(density, zeta=12, **changes):
    usual = {"marking": "center", "name": "sharp-k", "linear": False, "r_max": 30, "r_min": 0.5, "ratio": 1.5}
    return oracle.neutral(density, LENGTH, 8, 1e8, zeta, **(usual | changes))


def share_differing(actual, expected, tolerance=1e-5):
    assert actual.shape == expected.shape
    return np.mean(~(abs(actual - expected) <= tolerance))


def test_the_oracle_has_philoxs_known_answer():
    counter, key = (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344), (0xA4093822, 0x299F31D0)
    assert oracle.philox(counter, key) == [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1]


@pytest.mark.parametrize(
    "side, options, tolerance", [(SIDE, (), 2e-6), (SIDE, SLABS, 2e-6), (15, DOUBLE, 1e-13)]
)
def test_a_seed_fixes_the_field(clkit, side, options, tolerance):
    seed = 7 + (5 << 32)
    field = initial(clkit, "--cells", side, "--seed", seed, *options)
    assert_close(field, oracle.initial(oracle.seeded_noise(side, seed), LENGTH), tolerance)


def test_the_callers_noise(clkit):
    assert_close(initial(clkit, "--noise", noise(SIDE, SIDE, SIDE)), FIELD)


def test_the_field_has_the_tables_power(clkit):
    field, k = initial(clkit, "--cells", SIDE), oracle.wavenumber(SIDE, LENGTH)
    measured = LENGTH**3 * abs(np.fft.fftn(field)) ** 2 / SIDE**6
    assert abs(field.mean()) < 1e-6
    for low in np.arange(0.5, 5.5, 0.5):  # into the corners
        modes = (low <= k) & (k < low + 0.5)
        assert abs(np.mean(measured[modes] / oracle.power(k[modes])) - 1) < 4 * np.sqrt(2 / modes.sum())


CLASS = "# Matter power spectrum P(k) at redshift z={}\n# for k=0 to 1e4,\n#  1:k (h/Mpc)   2:P (Mpc/h)^3"


@pytest.mark.parametrize(
    "heading, separator, options",
    [
        ("#            k/h    P   ", "   ", ()),
        (CLASS.format(0), "   ", ()),
        ("Linear spectrum\n\nK (h Mpc^-1);P(k) [h^-3 Mpc^3]", ";", ()),
        ("# k [h/Mpc], P(k) [Mpc^3/h^3]", " ", ()),
        ("", "\t", ("--units", "h")),
        ("k,P", ",", ("--units", "h")),
    ],
)
def test_tables_in_h_units(clkit, heading, separator, options):
    command = ("cosmo", "initial", table(heading, ROWS, separator), *BOX, "--noise", noise(SIDE, SIDE, SIDE))
    assert "converted with h = 0.673" in clkit.run(*command, *options, "-o", "out.npy").stderr
    assert_close(np.load("out.npy"), FIELD)


@pytest.mark.parametrize(
    "heading, rows, options, cause",
    [
        ("", ROWS, "", "--units h"),
        ("k P", ROWS, "", "--units h"),
        ("k/h P", ROWS, "--units mpc", "contradicts"),
        ("k/h Delta2", ROWS, "", "may not be P(k)"),
        ("k[1/kpc] P", ROWS, "", "no known unit"),
        (CLASS.format(0.5), ROWS, "", "at z = 0.5"),
        ("k/h P", ROWS[::-1], "", "must rise"),
        ("k/h P", [*ROWS, (1e5, 0)], "", "P in row 4"),
        ("k/h P", ROWS[:2], "", "needs 0.0490874 to 21.7656"),
        ("k/h P", ROWS[1:], "", "covers k = 0.1 to"),
        ("", [(1, 2, 3), (4, 5, 6)], "--units h", "3 column"),
    ],
)
def test_bad_tables(clkit, heading, rows, options, cause):
    message = clkit.early_refusal(
        "cosmo", "initial", table(heading, rows, " "), *options.split(), "-o", "out.fits"
    )
    assert "input.txt" in message and cause in message


def test_sigma8_rescales_a_table(clkit):
    field = initial(clkit, "--noise", noise(SIDE, SIDE, SIDE), "--sigma8", 0.5)
    assert_close(field, FIELD * 0.5 / oracle.sigma(8 / oracle.H))


@pytest.mark.parametrize("cells, options", [(CELLS, ()), (CELLS, SLABS), (SIDE, ())])
def test_linear_evolution_and_flow(clkit, cells, options):
    sides = ("--velocity-out", "v.npy", "--displacement-out", "psi.npy")
    density = evolve(clkit, FIELD, "--method", "linear", *sides, *options, cells=cells)
    assert_close(density, oracle.growth(2) * oracle.subsampled(FIELD, cells))
    assert density.min() < -1
    assert_close(np.load("psi.npy"), oracle.displacement(FIELD, LENGTH, cells))
    hubble = 100 * oracle.H * np.sqrt(27 * oracle.OMEGA_M + 1 - oracle.OMEGA_M)
    rate = np.log(oracle.growth(3 / 1.001 - 1) / oracle.growth(3 * 1.001 - 1)) / (2 * np.log(1.001))
    assert_close(np.load("v.npy"), rate * hubble * oracle.displacement(density, LENGTH, cells))


def test_a_plane_wave_keeps_its_phase_and_attracts(clkit):
    density = evolve(clkit, WAVE, "--method", "linear", "--displacement-out", "psi.npy", z=0)
    k, gain = 2 * np.pi / LENGTH, oracle.window("tophat", 2 * np.pi * oracle.BALL / CELLS)
    assert_close(density, gain * WAVE[::3, ::3, ::3])
    expected = np.zeros((3, *density.shape))
    expected[1] = -gain * np.sin(k * 3 * np.arange(CELLS))[:, None] / k
    assert_close(np.load("psi.npy"), expected)


@pytest.mark.parametrize("deposit", ["nearest", "cic"])
@pytest.mark.parametrize("options", [(), ("--memory", "140K")])
def test_zeldovich(clkit, deposit, options):
    density = evolve(clkit, FIELD, "--deposit", deposit, *options)
    assert share_differing(density, oracle.zeldovich(FIELD, LENGTH, CELLS, 2, deposit)) < 0.005
    assert abs(density.mean()) < 1e-6 and density.min() >= -1
    assert np.array_equal(density, evolve(clkit, FIELD, "--deposit", deposit, *options))


def test_zeldovich_fills_the_grid_in_slabs(clkit):
    density = evolve(clkit, FIELD, "--deposit", "cic", *SLABS, cells=SIDE, z=8)
    assert_close(density, DENSITY, 1e-5)


def test_particles_that_cross_the_box_in_double(clkit):
    field = 99 * noise(15, 15, 15, dtype=float)
    assert_close(
        evolve(clkit, field, "--deposit", "cic", cells=15),
        oracle.zeldovich(field, LENGTH, 15, 2, "cic"),
        1e-12,
    )


def test_particles_that_have_not_moved_give_block_means(clkit):
    means = FIELD.reshape(CELLS, 3, CELLS, 3, CELLS, 3).mean((1, 3, 5))
    np.testing.assert_allclose(evolve(clkit, FIELD, z=300), oracle.growth(300) * means, atol=3e-7)


def test_a_plane_wave_steepens_as_bessel_functions_say(clkit):
    density = evolve(clkit, 0.5 * WAVE, "--deposit", "cic", z=0)[0, :, 0]
    j = np.arange(1, 4)
    expected = 2 * special.jv(j, 0.5 * j) * np.sinc(j / CELLS) ** 2
    np.testing.assert_allclose(2 * np.fft.rfft(density)[j] / CELLS, expected, atol=0.006)


@pytest.mark.parametrize("memory", [(), SLABS])
@pytest.mark.parametrize(
    "options, model",
    [
        ("", {}),
        ("--marking sphere", {"marking": "sphere"}),
        ("--linear --r-min 1.5", {"linear": True, "r_min": 1.5}),
        ("--linear --marking sphere --r-max 3", {"linear": True, "marking": "sphere", "r_max": 3}),
        ("--window tophat --r-min 2 --marking sphere", {"name": "tophat", "r_min": 2, "marking": "sphere"}),
    ],
)
def test_ionisation(clkit, options, model, memory):
    density = oracle.growth(8) * FIELD.astype(float) if "linear" in model else DENSITY
    neutral = ionize(clkit, density.astype(np.float32), *options.split(), *memory)
    expected = expected_neutral(density, **model)
    assert 0.01 < np.mean(expected == 0) < 0.95
    assert share_differing(neutral, expected) < 0.001


def test_ionisation_of_an_odd_box_with_wide_cells_in_double(clkit):
    density = DENSITY[:15, :15, :15].astype(float)
    neutral = ionize(clkit, density, "--window", "gaussian", "--marking", "sphere", zeta=14)
    assert 0.01 < np.mean(neutral == 0) < 0.95
    assert_close(neutral, expected_neutral(density, 14, name="gaussian", marking="sphere"), 1e-6)


def test_identities_of_ionisation(clkit):
    centres, spheres = (ionize(clkit, DENSITY, "--marking", marking) for marking in ("center", "sphere"))
    assert np.all((spheres == centres) | (spheres == 0)) and spheres.mean() < centres.mean()
    assert np.all(ionize(clkit, DENSITY, zeta=13) <= centres)
    assert np.all(ionize(clkit, DENSITY, zeta=0) == 1)
    shift = {"shift": (5, 17, 30), "axis": (0, 1, 2)}
    assert (
        share_differing(
            ionize(clkit, np.roll(DENSITY, **shift), "--marking", "sphere"), np.roll(spheres, **shift)
        )
        < 0.001
    )
    for mean, expected in (0.05, 0.4), (0.1, 0):
        np.testing.assert_allclose(ionize(clkit, 0 * DENSITY, "--mean-collapsed", mean), expected, atol=1e-6)


def test_no_cell_collapses_more_than_wholly(clkit):
    assert_close(ionize(clkit, 0 * DENSITY + 9, "--linear", zeta=0.75), 0 * DENSITY + 0.25)
    assert not ionize(clkit, 0 * DENSITY + 9, "--linear", "--r-max", 1, "--r-min", 1, zeta=1).any()


def brightness(clkit, neutral, *options):
    np.save("input.npy", DENSITY)
    command = ("cosmo", "brightness", neutral, "--density", "input.npy", *BOX, "--redshift", 10)
    report = clkit.report(*command, "--spectrum-out", "bins.csv", "-o", "out.npy", "--force", *options)
    return (
        np.load("out.npy"),
        np.genfromtxt("bins.csv", delimiter=",", names=True),
        report["mean_temperature"],
    )


@pytest.mark.parametrize("memory", [(), SLABS])
def test_brightness_and_its_spectrum(clkit, memory):
    neutral = (noise(*DENSITY.shape) > 0).astype(np.float32)
    signal, bins, mean = brightness(clkit, neutral, *memory)
    assert_close(signal, 27.846 * neutral * (1 + DENSITY), 2e-5)
    assert mean == pytest.approx(signal.mean(dtype=float), rel=1e-6)

    k, edges = oracle.wavenumber(SIDE, LENGTH), 2 * np.pi / LENGTH * 1.5 ** np.arange(10)
    squares = k**3 * LENGTH**3 * abs(np.fft.fftn(signal.astype(float))) ** 2 / (2 * np.pi**2 * SIDE**6)
    counts, sums = (np.histogram(k, edges * (1 - 1e-12), weights=weights)[0] for weights in (None, squares))
    assert np.array_equal(bins["count"], counts) and counts.sum() == SIDE**3 - 1
    np.testing.assert_allclose(bins["delta_squared"], sums / counts, rtol=1e-5)
    np.testing.assert_allclose(bins["error"], sums / counts * np.sqrt(2 / counts), rtol=1e-5)
    assert bins["count"] @ bins["power"] / LENGTH**3 == pytest.approx(signal.var(dtype=float), rel=1e-5)
    relative = brightness(clkit, neutral, "--dimensionless", *memory)[1]
    np.testing.assert_allclose(relative["delta_squared"] * mean**2, bins["delta_squared"])


def test_a_neutral_box_shows_the_density_and_an_ionised_one_nothing(clkit):
    _, bins, mean = brightness(clkit, 0 * DENSITY + 1, "--edges", "0.3,1,2")
    density = clkit.report("power-spectrum", DENSITY, *BOX, "--edges", "0.3,1,2")["bins"]
    assert mean == pytest.approx(27.846, rel=2e-5)
    np.testing.assert_allclose(bins["power"], [mean**2 * row["power"] for row in density], rtol=1e-5)
    assert not brightness(clkit, 0 * DENSITY)[1]["delta_squared"].any()
    command = (
        "cosmo",
        "brightness",
        0 * DENSITY,
        "--density",
        DENSITY,
        *BOX,
        "--redshift",
        10,
        "--dimensionless",
    )
    assert "fully ionised" in clkit.refusal(*command, "--spectrum-out", "none.csv", "-o", "none.npy")


@pytest.mark.parametrize("method, memory", [("zeldovich", ()), ("linear", ()), ("zeldovich", SLABS)])
def test_files_give_what_a_chain_gives(clkit, method, memory):
    stages = [
        (
            "initial",
            table("k/h P", ROWS, " "),
            *BOX,
            "--cells",
            SIDE,
            "--hubble",
            0.7,
            "--omega-m",
            0.3,
            "--seed",
            3,
        ),
        ("evolve", "--redshift", 8, "--cells", SIDE, "--method", method),
        ("ionize", "--zeta", 10, "--r-ratio", 2),
        ("brightness",),
    ]
    chain = []
    for n, (name, *options) in enumerate(stages):
        source = [f"file{n - 1}.fits"] if n else []
        report = clkit.report("cosmo", name, *source, *options, "-o", f"file{n}.fits", *memory)
        chain += ["then", "cosmo", name, *options, "-o", f"chain{n}.fits"]
        if name == "ionize":
            neutral, mass = fits.getdata("file2.fits"), 1 + fits.getdata("file1.fits").astype(float)
            assert report["neutral_fraction"] == pytest.approx(neutral.mean(dtype=float), rel=1e-6)
            assert report["neutral_fraction_by_mass"] == pytest.approx(
                np.average(neutral, weights=mass), rel=1e-6
            )
    clkit.run(*chain[1:], *memory)
    for n in range(4):
        with fits.open(f"file{n}.fits") as alone, fits.open(f"chain{n}.fits") as chained:
            chained.verify("exception")
            assert [hdu.name for hdu in chained] == ["PRIMARY", "DENSITY"][: 1 + (n == 2)]
            assert all(
                share_differing(a.data, b.data, 1e-3 if memory else 0) <= 1e-3 * bool(memory)
                for a, b in zip(alone, chained, strict=True)
            )
    assert np.array_equal(fits.getdata("file2.fits", "DENSITY"), fits.getdata("file1.fits"))
    again = clkit.array("cosmo", *stages[2], "file2.fits", "--hdu", "DENSITY", *memory)
    assert np.array_equal(again, fits.getdata("file2.fits"))
    bins = clkit.report("cosmo", "brightness", "file2.fits", "--spectrum-out", "only.csv")["bins"]
    variance = sum(row["count"] * row["power"] for row in bins) / LENGTH**3
    assert variance == pytest.approx(fits.getdata("file3.fits").var(dtype=float), rel=1e-5)
    header = fits.getheader("file3.fits")
    cards = {
        "BOXSIZE": LENGTH,
        "REDSHIFT": 8,
        "HUBBLE": 0.7,
        "OMEGA_M": 0.3,
        "EVOLVED": method,
        "BUNIT": "mK",
    }
    assert {key: header[key] for key in cards} == cards and "PK1" not in header
    assert (
        clkit.report("power-spectrum", "file3.fits")["bins"]
        == clkit.report("power-spectrum", "file3.fits", *BOX)["bins"]
    )


def box_file(values=DENSITY, **cards):
    return fits.PrimaryHDU(values, fits.Header({"BOXSIZE": LENGTH} | cards))


def test_stored_cards_keep_their_meaning(clkit):
    rows = {f"PK{n + 1}": f"{k} {oracle.power(k)}" for n, k in enumerate(K)}
    stored = box_file(QUANTITY="density", EVOLVED="linear", REDSHIFT=8.0, PKROWS=3, **rows)
    neutral = clkit.array("cosmo", "ionize", stored, "--m-min", 1e8, "--zeta", 12, "--r-ratio", 1.5)
    assert np.array_equal(neutral, ionize(clkit, DENSITY, "--linear"))


@pytest.mark.parametrize(
    "stage, source, options, status, cause",
    [
        ("evolve", FIELD, "--redshift 9 --cells 12", 2, "--box is required"),
        ("evolve", box_file(), "--cells 12", 2, "--redshift is required"),
        ("evolve", box_file(), "--redshift 9", 1, "--cells 128 does not divide"),
        ("evolve", box_file(), "--redshift 301 --cells 12", 1, "start at z = 300"),
        ("evolve", box_file(), "--redshift=-1 --cells 12", 1, "redshift must be"),
        ("evolve", box_file(), "--redshift 9 --cells 12 --box 37", 1, "contradicts --box 37"),
        ("evolve", box_file(), "--redshift 9 --cells 12 --hubble 67", 1, "H0 / (100"),
        ("evolve", box_file(FIELD[1:]), "--redshift 9", 1, "not a cube"),
        ("evolve", box_file(QUANTITY="density"), "--redshift 9", 1, "takes the initial density"),
        ("ionize", box_file(QUANTITY="initial density"), "", 1, "'cosmo evolve'"),
        (
            "ionize",
            box_file(REDSHIFT=10, PKROWS=2, PK1="0.01 1", PK2="30 1"),
            "",
            1,
            "ends at k = 30 per Mpc",
        ),
        ("ionize", box_file(REDSHIFT=10, PKROWS=2, PK1="0.01 1"), "", 1, "1 of the 2 rows"),
        ("ionize", box_file(REDSHIFT=10), "--m-min 1e13", 1, "does not outweigh"),
        ("ionize", box_file(REDSHIFT=10), "--zeta=-1", 1, "efficiency"),
        ("brightness", box_file(REDSHIFT=10), "", 1, "give --density"),
        ("brightness", DENSITY, "--redshift 10", 1, "give --density"),
        ("brightness", box_file(), "--dimensionless", 2, "--spectrum-out"),
    ],
)
def test_bad_requests(clkit, stage, source, options, status, cause):
    assert cause in clkit.early_refusal(
        "cosmo", stage, source, *options.split(), "-o", "out.fits", status=status
    )


def test_a_density_of_another_redshift_is_refused(clkit):
    command = (
        "cosmo",
        "brightness",
        box_file(REDSHIFT=9),
        "--density",
        box_file(REDSHIFT=8),
        "-o",
        "out.fits",
    )
    assert "REDSHIFT = 8" in clkit.early_refusal(*command)


@pytest.mark.parametrize("command", ["evolve --cells 12", "ionize --r-ratio 9"])
def test_gaps_are_refused(clkit, command):
    stage, *options = command.split()
    field = DENSITY.copy()
    field[20, 3, 7] = np.nan
    assert "not finite" in clkit.refusal(
        "cosmo", stage, box_file(field, REDSHIFT=9), *options, "-o", "out.fits"
    )


def test_the_fine_grids_coordinates_are_dropped(clkit):
    source = box_file(FIELD, CDELT1=1.0, OBJECT="mine")
    _, header = clkit.image("cosmo", "evolve", source, "--redshift", 9, "--cells", CELLS)
    assert "CDELT1" not in header and header["OBJECT"] == "mine"


def test_wide_cells_get_a_warning(clkit):
    command = (
        "cosmo",
        "evolve",
        FIELD,
        "--redshift",
        9,
        "--cells",
        CELLS,
        "-o",
        "out.npy",
        "--force",
        "--box",
    )
    assert "wider than 1 Mpc" in clkit.run(*command, 37).stderr
    assert "wider" not in clkit.run(*command, 36).stderr


def test_the_manuals_chain_runs_on_a_smaller_grid(clkit):
    line = re.search(r"```sh\n(.*?)\n```", (ROOT / "docs" / "cosmo.md").read_text(), re.S)[1].replace(
        "\\\n", ""
    )
    line = line.replace("initial", f"initial --cells {SIDE}").replace("evolve", f"evolve --cells {CELLS}")
    assert 0 < clkit.report(*shlex.split(line)[1:])["neutral_fraction"] < 1
