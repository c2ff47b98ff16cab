"""peers.py FUNCTION OUTPUT INPUT...: the scripts that users of other tools would write."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from astropy.io import fits

CORES = len(os.sched_getaffinity(0))


def read_frames(paths: list[str]) -> Any:
    frames = np.empty((len(paths), *fits.getdata(paths[0]).shape), np.float32)
    for frame, path in zip(frames, paths, strict=True):
        frame[...] = fits.getdata(path)
    return frames


def stack_by_astropy(output: str, paths: list[str]) -> None:
    from astropy.stats import sigma_clip

    frames = read_frames(paths)
    # In strips, since the whole would take several times its size.
    strips = np.array_split(frames, max(1, frames.shape[1] // 64), axis=1)
    kept = (sigma_clip(strip, 5, stdfunc="mad_std", axis=0, masked=False, copy=False) for strip in strips)
    fits.writeto(output, np.concatenate([np.nanmean(strip, axis=0) for strip in kept]))


def stack_by_imcombiners(output: str, paths: list[str]) -> None:
    import imcombiners

    clip = imcombiners.SigClip(sigma=5.0, maxiters=5, cenfunc="median", stdfunc="mad")
    combiner = imcombiners.Combiner(read_frames(paths))
    fits.writeto(output, combiner.combine("mean", rejectors=[clip], diagnostics=None))


def smooth_by_convolve_rs(output: str, paths: list[str]) -> None:
    """Through its Python module, with a thread for each core that also writes its planes."""
    import convolve_rs

    cube, header = fits.getdata(paths[0], header=True)
    beams = [convolve_rs.Beam.from_arcsec(*row[:3]) for row in fits.getdata(paths[0], "BEAMS").tolist()]
    common = convolve_rs.common_beam(beams)
    del header["CASAMBM"]
    header.update(BMAJ=common.major_deg, BMIN=common.minor_deg, BPA=common.pa_deg)
    with open(output, "wb", buffering=0) as file, ThreadPoolExecutor(CORES) as pool:
        start = file.write(header.tostring().encode())

        def smooth(n: int) -> None:
            plane = convolve_rs.smooth(cube[n, 0], beams[n], common, header["CDELT1"], header["CDELT2"])
            os.pwrite(file.fileno(), plane.astype(">f4").data, start + n * plane.nbytes)

        list(pool.map(smooth, range(len(beams))))
        file.truncate(start + cube.nbytes + -cube.nbytes % 2880)


def smooth_by_racs_tools(output: str, paths: list[str]) -> None:
    from racs_tools.beamcon_3D import smooth_fits_cube

    cube, folder = Path(paths[0]), Path(output).parent
    smooth_fits_cube([cube], mode="total", outdir=folder, ncores=CORES)
    (folder / cube.with_suffix(".total.fits").name).rename(output)


def image_by_ducc(output: str, words: list[str]) -> None:
    """The dirty image and the PSF of Stokes I."""
    from ducc0.wgridder import vis2dirty

    groups, header = fits.getdata(words[0], header=True)
    side, pixel = int(words[1]), np.radians(float(words[2]))
    one, other = (groups.data[:, 0, 0, :, hand].astype(np.float32) for hand in (0, 1))
    values = np.ascontiguousarray(one[..., :2] + other[..., :2]).view(np.complex64)[..., 0] / 2
    is_good = (one[..., 2] > 0) & (other[..., 2] > 0)
    weights = np.where(is_good, 4 / (1 / one[..., 2] + 1 / other[..., 2]), np.float32(0))
    settings = {
        "uvw": np.stack([groups.par(name) for name in ("UU", "VV", "WW")], -1) * [-1.0, -1, 1] * 299792458,
        "freq": header["CRVAL4"] + header["CDELT4"] * np.arange(header["NAXIS4"]),
        "wgt": weights,
    }
    settings |= {"npix_x": side, "npix_y": side, "pixsize_x": pixel, "pixsize_y": pixel, "epsilon": 1e-4}
    settings |= {"do_wgridding": True, "divide_by_n": False, "nthreads": CORES}
    vis2dirty(vis=np.ones_like(values), **settings)
    fits.writeto(output, vis2dirty(vis=values, **settings).T[:, ::-1] / np.float32(weights.sum(dtype=float)))


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2], sys.argv[3:])
