"""Running clkit, and making and comparing its files."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from astropy.io import fits

ROOT = Path(__file__).resolve().parents[2]
EXECUTABLE = Path(os.environ.get("CLKIT", ROOT / "build" / "clkit")).resolve()
ARCSEC = 1 / 3600


class Clkit:
    """Runs commands. An array among the arguments is passed as a .npy file, an HDU as a FITS file."""

    def __init__(self, *launcher, **environment):
        self.launcher = launcher
        self.environment = environment

    def with_environment(self, **changes):
        """A value of None unsets a variable."""
        return Clkit(*self.launcher, **(self.environment | changes))

    def without_devices(self):
        return self.with_environment(OCL_ICD_VENDORS="no-such-folder", OCL_ICD_FILENAMES=None)

    def through(self, *launcher):
        return Clkit(*launcher, **self.environment)

    def start(self, *arguments, **popen_options):
        words = [as_word(argument, f"input{n}") for n, argument in enumerate(arguments)]
        environment = {k: str(v) for k, v in (os.environ | self.environment).items() if v is not None}
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | popen_options
        return subprocess.Popen([*self.launcher, EXECUTABLE, *words], env=environment, text=True, **options)

    def run(self, *arguments, status=0, **popen_options):
        return finish(self.start(*arguments, **popen_options), status)

    def report(self, *arguments, **popen_options):
        return json.loads(self.run(*arguments, "--json", **popen_options).stdout)

    def array(self, *arguments):
        self.run(*arguments, "-o", "result.npy", "--force")
        return np.load("result.npy")

    def image(self, *arguments):
        """The pixels and header of a FITS result, which must conform to the standard."""
        self.run(*arguments, "-o", "result.fits", "--force")
        with fits.open("result.fits", memmap=False) as result:
            result.verify("exception")
            return result[0].data, result[0].header

    def measured(self, expression, *arguments):
        """A number that a small process, which starts the command, can tell afterwards."""
        script = (
            f"import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); print({expression})"
        )
        return int(self.through(sys.executable, "-Sc", script).run(*arguments).stdout.split()[-1])

    def peak_memory(self, *arguments):
        """In bytes. The tests' own process cannot measure it, since a child inherits its parent's peak."""
        return 1024 * self.measured("resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss", *arguments)

    def bytes_read(self, *arguments):
        return self.measured("open('/proc/self/io').read().split()[1]", *arguments)

    def refusal(self, *arguments, status=1, **popen_options):
        """The one line of a command that must fail and leave no file behind."""
        before = set(Path().iterdir())
        result = self.run(*arguments, status=status, **popen_options)
        assert not result.stdout
        assert result.stderr.startswith("clkit: ") and result.stderr.count("\n") == 1, result.stderr
        assert all(path.name.startswith("input") for path in set(Path().iterdir()) - before)
        return result.stderr

    def early_refusal(self, *arguments, status=1):
        """A refusal that does not depend on there being a device."""
        return self.without_devices().refusal(*arguments, status=status)


def finish(process, status=0):
    try:
        stdout, stderr = process.communicate(timeout=300)
    finally:
        process.kill()
    assert process.returncode == status, stderr
    return subprocess.CompletedProcess(process.args, status, stdout, stderr)


def as_word(argument, stem):
    if isinstance(argument, np.ndarray):
        np.save(f"{stem}.npy", argument)
        return f"{stem}.npy"
    if hasattr(argument, "writeto"):
        argument.writeto(f"{stem}.fits", overwrite=True)
        return f"{stem}.fits"
    return str(argument)


def noise(*shape, seed=0, dtype=np.float32):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(dtype)


def counts(*shape, dtype):
    """Random values that fill an integer type's range; noise for other types."""
    if np.dtype(dtype).kind == "b":
        return noise(*shape) > 0
    if np.dtype(dtype).kind in "iu":
        limits = np.iinfo(dtype)
        return np.random.default_rng(shape).integers(limits.min, limits.max, shape, dtype, endpoint=True)
    return noise(*shape, dtype=dtype) + (1j * noise(*shape, seed=1) if np.dtype(dtype).kind == "c" else 0)


def sky_image(pixels, scale=None, **cards):
    """An image with a celestial WCS. `scale` holds its pixel matrix cards (default: 2 arcsec squares)."""
    hdu = fits.PrimaryHDU(pixels)
    hdu.header.update(CTYPE1="RA---SIN", CTYPE2="DEC--SIN", CRVAL1=150.0, CRVAL2=-40.0)
    hdu.header.update(CRPIX1=pixels.shape[-1] // 2 + 1, CRPIX2=pixels.shape[-2] // 2 + 1)
    hdu.header.update(scale or {"CDELT1": -2 * ARCSEC, "CDELT2": 2 * ARCSEC})
    hdu.header.update(cards)
    return hdu


def assert_close(actual, expected, tolerance=2e-6):
    """Same shape, same NaN, and no error above `tolerance` times the largest expected value."""
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * np.nanmax(np.abs(expected)))
